"""Writing the 835 remittance advice."""
