"""Drop folders, where partners leave files for Sluice and collect the replies."""
