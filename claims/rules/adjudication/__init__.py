"""Deciding a claim: finding its member, screening, pricing, and explaining the result."""
