"""The transactions and runs of claims, by subject."""
