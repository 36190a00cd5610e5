"""The stages of a claim file's load: `splitting`, `admitting`, `debatching` and `acknowledging`."""
