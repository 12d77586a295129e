"""What the chat can do. Each tool takes a call, and adds what it finds to the turn."""
