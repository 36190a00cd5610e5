import signal
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from engine.commands import SluiceCommand
from sluice.backups import back_up


class Command(SluiceCommand):
    help = "Writes a copy of the SQLite database. Sluice may be running."
    needs_database = False  # A backup is most wanted just before `migrate`.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="a file that does not exist yet")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that SIGTERM removes the unfinished copy.
        back_up(file)
        self.say(f"Wrote {file} ({file.stat().st_size:,} bytes).")
