"""Django's `manage.py`, with Sluice's exit statuses."""

import gc
import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands
from django.core.management.base import BaseCommand
from django.db import DatabaseError

from engine.errors import full_disk_message


class Utility(ManagementUtility):
    def fetch_command(self, subcommand: str) -> BaseCommand:
        gc.freeze()  # Django has started. What it made lasts until the end, so the garbage collector can skip it.
        try:
            return super().fetch_command(subcommand)
        except SystemExit:
            if subcommand in get_commands():
                raise
            sys.exit(2)  # An unknown command is wrong usage, which exits with 2. Django exits with 1.


def run(arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sluice.settings")
    try:
        settings.INSTALLED_APPS  # noqa: B018 - Django would report a mistake in the settings as an unknown command.
        Utility(["sluice", *arguments]).execute()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except DatabaseError as error:
        from engine.database import is_outage, why_not_ready  # Needs the settings.

        if cause := full_disk_message(error) or why_not_ready():
            sys.exit(cause)
        if is_outage(error):
            sys.exit("The database did not answer in time, or another program is keeping it locked. Try again.")
        raise
