class Refused(Exception):
    """A request that cannot be met, and that changed nothing.

    The message is shown to people and stored, so it names the cause and never holds a sensitive value.
    """
