"""Deploying streams, and taking their events from a queue to an output."""
