"""The admin pages of definitions and profiles."""
