"""The exactly-once core: runs, their stages and batches, leases and guards."""
