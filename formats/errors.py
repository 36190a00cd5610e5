class FormatError(Exception):
    """Input that cannot be read. The message never quotes the input's values, which may be sensitive."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message if line is None else f"line {line}: {message}")
        self.message = message
        self.line = line
