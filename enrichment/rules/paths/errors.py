class PathError(Exception):
    """A path is malformed, or is one for which Jayway's answer cannot be promised."""

    def __init__(self, problem: str, position: int | None = None) -> None:
        super().__init__(problem if position is None else f"at character {position + 1}: {problem}")


class Mismatch(Exception):
    """A value of the wrong kind. Jayway then drops the element, whatever the rest of the filter says."""
