"""What a finished bench run is turned into: plots, a spreadsheet and a page."""
