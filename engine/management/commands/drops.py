import sys
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.files.drops.folders import NO_ROOT
from engine.files.drops.polling import Visit, poll
from engine.terminal import NEEDS_ATTENTION, add_json


class Command(SluiceCommand):
    help = "Polls the drop folders."

    def add_arguments(self, parser: CommandParser) -> None:
        text = "Queues the files that have come, and fills the outbound folders. Nodes then work the files."
        choices = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
        add_json(choices.add_parser("poll", help=text, description=text))

    def handle(self, *args: Any, json: bool, **options: Any) -> None:
        if not settings.DROP_ROOT:
            raise Refused(NO_ROOT)
        visits = poll()
        if not visits:
            self.say("No drop folder is on. Add one in the admin, under Set-up.")
        problems = [f"{visit.folder}: {problem}" for visit in visits for problem in _problems(visit)]
        skipped = [f"{path} is not on this machine, so it is skipped." for visit in visits for path in visit.skipped]
        for line in problems + skipped:
            self.say(line)
        if json:
            self.print_json({"folders": [_as_json(visit) for visit in visits]})
        else:
            for visit in visits:
                self.stdout.write(_in_words(visit))
        if problems:
            sys.exit(NEEDS_ATTENTION)


def _problems(visit: Visit) -> list[str]:
    refusals = [
        f"refused {file.name}. {file.cause.removeprefix(f'{file.name}: ')}" for file in visit.taken if file.cause
    ]
    return [*refusals, *filter(None, visit.troubles.values())]


def _in_words(visit: Visit) -> str:
    refused = sum(bool(file.cause) for file in visit.taken)
    taken = len(visit.taken) - refused
    return f"{visit.folder}: {taken:,} taken, {refused:,} refused, {visit.waiting:,} waiting, {len(visit.sent):,} sent."


def _as_json(visit: Visit) -> dict[str, object]:
    return {
        "folder": visit.folder.path,
        "taken": [{"name": file.name, "run": file.run_id} for file in visit.taken if not file.cause],
        "refused": [{"name": file.name, "cause": file.cause} for file in visit.taken if file.cause],
        "waiting": visit.waiting,
        "sent": [file.name for file in visit.sent],
        "skipped": sorted(visit.skipped),
        "troubles": list(filter(None, visit.troubles.values())),
    }
