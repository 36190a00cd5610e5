"""Someone else's text, such as a file's name or a cell, made fit to be stored and shown in a message."""

LONGEST_QUOTE = 40


def printable(text: str, longest: int | None = 255, stand_in: str = "?") -> str:
    """Cut text to `longest`, and replace the characters that could steer a terminal or that a database refuses."""
    return "".join(letter if letter.isprintable() else stand_in for letter in text[:longest])


def abridged(text: str, longest: int) -> str:
    return text[:longest] + "…" * (len(text) > longest)


def shortened(text: str, longest: int = LONGEST_QUOTE) -> str:
    return printable(abridged(text, longest), None, " ")


def quoted(text: str, longest: int = LONGEST_QUOTE) -> str:
    return f'"{shortened(text, longest)}"'
