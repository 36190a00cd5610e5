"""Rules for correcting rejected records."""
