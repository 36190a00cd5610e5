"""Screening: the lists of rules that pend a claim or deny a line before anything is priced."""
