"""From a message to calls: by a small learned classifier, or by a served model that can call tools."""
