"""The 837 implementation guides: which loops, segments and elements a claim may have."""
