from typing import Any

from django.core.management.base import CommandParser

from engine.commands import SluiceCommand
from sluice.database_copy import copy_database


class Command(SluiceCommand):
    help = "Copies everything from SQLite into a PostgreSQL database that has been migrated and is otherwise empty."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url", metavar="URL", help="such as postgres://user@host/sluice; PGPASSWORD is read")

    def handle(self, *args: Any, url: str, **options: Any) -> None:
        rows = copy_database(url, self.say)
        self.say(f"Copied {rows:,} rows, and every table's count agrees. Set DATABASE_URL to use the new database.")
