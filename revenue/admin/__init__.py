"""The admin pages of revenue protection."""
