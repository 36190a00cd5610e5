"""The stages of a load: parse (`reading`), plan (`linking`, `planning`), `gate` and apply (`applying`)."""
