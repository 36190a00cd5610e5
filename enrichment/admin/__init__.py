"""The admin pages of enrichment."""
