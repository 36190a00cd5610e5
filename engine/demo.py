"""What each app's `demo` module is given to load its example files with."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from django.conf import settings

from engine.models import Company

EXAMPLES = settings.ASSETS / "examples"
USER = "demo"


class Demo(NamedTuple):
    company: Company
    say: Callable[[str], None]  # Tells the person at the terminal how a file fared.
    cleanup: ExitStack  # Closed when the demo stops.
