"""The admin pages of duplicate checks."""
