"""From an 837 file to new claims: splitting, admission, debatching, acknowledgment and conversion."""
