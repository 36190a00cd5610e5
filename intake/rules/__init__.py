"""The rules of enrollment, as plain functions with no Django."""
