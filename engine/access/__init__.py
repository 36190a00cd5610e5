"""Companies, and the rights that say whose data a user may see."""
