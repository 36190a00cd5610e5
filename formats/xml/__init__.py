"""XML: small definitions that staff type, and large files that are read in parts."""
