"""Storing definitions and profiles, and their versions."""
