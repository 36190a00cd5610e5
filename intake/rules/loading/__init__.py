"""Rules that work out what a file would change, and whether to hold the file."""
