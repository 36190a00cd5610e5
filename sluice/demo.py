"""The demo's data: the example files, loaded as staff would load them.

Each app has a module `demo` with a function `load`. The module may also have `follow_up`, which runs once every app has
loaded, and `ENVIRONMENT`, the variables that keep the app away from real services.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from django.conf import settings
from django.contrib.auth.models import User

from engine.demo import USER, Demo
from engine.models import Company

PARTS = [import_module(f"{app}.demo") for app in settings.APPS]
ENVIRONMENT = {name: value for part in PARTS for name, value in getattr(part, "ENVIRONMENT", {}).items()}


@contextmanager
def loaded(say: Callable[[str], None]) -> Iterator[str]:
    """Load the demo's data, and yield the password of the demo's user. Stand-in services run until the block ends."""
    password = secrets.token_urlsafe(12)
    User.objects.create_superuser(USER, password=password)
    with ExitStack() as cleanup:
        demo = Demo(Company.objects.create(name="Prototype"), say, cleanup)
        for step in ("load", "follow_up"):
            for part in PARTS:
                if hasattr(part, step):
                    getattr(part, step)(demo)
        yield password
