"""Enrollment: describing employers' files, and loading them into members and their coverage."""
