"""The pages on which examiners review claims and act on them."""
