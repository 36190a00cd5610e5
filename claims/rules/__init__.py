"""The rules of claims, as plain functions that use no Django."""
