from tests.engine.files.toy.models import Command  # noqa: F401 - Django finds a command by the name of this file.
