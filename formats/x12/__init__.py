"""X12 syntax: delimiters, segments and envelopes. What the segments mean is up to each app."""
