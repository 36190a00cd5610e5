"""Scheduled jobs, and the decision tables that assign their batches to agents."""
