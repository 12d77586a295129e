"""What results are turned into: plots, spreadsheets, pages and slides."""
