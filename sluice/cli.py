"""The `sluice` command, which is Django's `manage.py` with Sluice's exit statuses."""

import io
import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands
from django.core.management.base import BaseCommand
from django.db import DatabaseError

from sluice import __version__


class Utility(ManagementUtility):
    def fetch_command(self, subcommand: str) -> BaseCommand:
        try:
            return super().fetch_command(subcommand)
        except SystemExit:
            if subcommand in get_commands():
                raise
            sys.exit(2)  # An unknown command is wrong usage, where Django says 1.


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sluice.settings")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Names and schemas need it, whatever the locale says.
    if sys.argv[1:] in (["version"], ["--version"]):
        print(f"Sluice {__version__}")
        return
    try:
        settings.INSTALLED_APPS  # noqa: B018 - Left to Django, a mistake in them would come out as an unknown command.
        Utility(["sluice", *sys.argv[1:]]).execute()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except DatabaseError:
        from engine.database import unreadiness  # Needs the settings.

        if cause := unreadiness():
            sys.exit(cause)
        raise
    except BrokenPipeError:  # As in `sluice intake members | head`.
        os._exit(1)  # Tidying up would only fail on the same pipe, noisily.
