"""Widgets and dialogs that belong to no one tab."""
