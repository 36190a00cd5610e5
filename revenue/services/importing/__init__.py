"""The stages of an import. Every command loads the stages, so the slow file readers are imported only where used."""
