"""Checking messages against a namespace's history, reviewing hits, re-keying and retention."""
