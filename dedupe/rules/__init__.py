"""Namespaces, keys, matching and message formats, as plain functions with no database."""
