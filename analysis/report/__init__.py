"""What results are turned into: sections of text, plots, spreadsheets, pages and slides."""
