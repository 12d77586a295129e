"""The strict reader: English in, events out, or the first sentence that it does not understand."""
