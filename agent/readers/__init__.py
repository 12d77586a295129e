"""A language model as the reader: it writes down the story and the question, and the belief engine answers."""
