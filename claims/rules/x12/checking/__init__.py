"""Checking an 837's envelopes and claims against the guides."""
