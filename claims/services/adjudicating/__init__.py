"""Adjudication: `cases` reads claims, a `docket` decides them, and `job` runs dockets for a file."""
