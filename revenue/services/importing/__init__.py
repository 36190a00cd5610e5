"""The stages of an import. Every command loads them, so they import the readers of files only where they use them."""
