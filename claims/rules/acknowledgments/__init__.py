"""The acknowledgments that answer an 837: the TA1, the 999 and the 277CA."""
