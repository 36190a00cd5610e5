"""The stages of a message's run: `reading`, `admitting`, `matching` and `answering`."""
