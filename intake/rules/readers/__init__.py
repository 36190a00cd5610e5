"""Readers that turn an enrollment file into records."""
