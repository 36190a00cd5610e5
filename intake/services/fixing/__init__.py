"""Correcting, exporting and dismissing rejected records."""
