"""The reader of X12 834 files."""
