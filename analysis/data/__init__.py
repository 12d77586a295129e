"""Where questions come from: the named sets, and users' own files."""
