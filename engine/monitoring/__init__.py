"""Alerts by mail, and metrics for Prometheus."""
