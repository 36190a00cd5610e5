"""Storing a company's reference tables and payer settings."""
