"""The batch engine that all apps share."""
