"""Making 835s of decided claims, and writing them out."""
