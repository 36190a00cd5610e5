"""Splitting an 837 into ranges of claims that workers can check separately."""
