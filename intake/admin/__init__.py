"""The admin pages of enrollment."""
