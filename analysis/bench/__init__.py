"""`doxa bench`: answering a set of questions, and what is made of the answers."""
