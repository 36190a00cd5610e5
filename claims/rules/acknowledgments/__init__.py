"""The acknowledgments that answer an 837: the TA1 and the 277CA. The 999 is in `formats.x12`."""
