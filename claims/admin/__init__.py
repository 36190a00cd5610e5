"""The admin pages of claims."""
