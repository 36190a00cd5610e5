"""The stages of a load, in the order that `kind` lists, and the reversal of a load."""
