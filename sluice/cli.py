"""The `sluice` command, which is Django's `manage.py` with Sluice's exit statuses."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands
from django.core.management.base import BaseCommand
from django.db import DatabaseError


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
    try:
        Utility(["sluice", *sys.argv[1:]]).execute()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except DatabaseError:
        from engine.database import unreadiness  # Needs the settings.

        if cause := unreadiness():
            sys.exit(cause)
        raise
    except BrokenPipeError:  # As in `sluice intake members | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
