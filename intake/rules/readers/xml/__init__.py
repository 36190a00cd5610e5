"""The reader of XML enrollment files."""
