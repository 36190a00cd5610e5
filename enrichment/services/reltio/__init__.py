"""Fetching DCRs, entities and tasks from Reltio, and waiting out its outages."""
