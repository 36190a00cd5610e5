"""Readers and writers of file formats, shared by the apps. Nothing here imports Django."""
