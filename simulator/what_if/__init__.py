"""What-ifs and corrections: from the user's words, to the edits that make them true of a story."""
