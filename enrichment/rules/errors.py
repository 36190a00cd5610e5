"""The errors that fail or delay one event."""


class EventError(Exception):
    """Why an event has no output. The message is stored and shown, so it never holds a secret."""


class Outage(EventError):
    """A Reltio service gave a 5xx or a 429, or no answer. The event is not at fault, and is tried again."""

    def __init__(self, cause: str, seconds: float = 0) -> None:
        super().__init__(cause)
        self.seconds = seconds  # How long Reltio asked to be left alone.
