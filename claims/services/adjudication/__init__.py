"""Adjudicating claims, in batches by the job or one at a time by an examiner."""
