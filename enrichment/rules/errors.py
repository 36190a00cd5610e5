class EventError(Exception):
    """Why an event has no output. The message is stored and shown, so it never holds a secret."""
