"""Lists or changes how a profile translates its sender's values. A file that was held for them then goes on."""

import sys
from argparse import ArgumentParser
from typing import Any

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.models import Run
from engine.nodes import waiting
from engine.terminal import NEEDS_ATTENTION, actor, add_json, add_no_wait
from formats.quoting import printable, quoted
from intake.management.profile_arguments import add_profile, named_profile
from intake.models import IntakeFile, IntakeProfile
from intake.rules.definitions.translations import REJECT, Answer
from intake.rules.schema import Field
from intake.services import translations
from intake.services.file_type import ENROLLMENT_FILES

OPTIONS = {
    "--set": (("FIELD", "THEIRS", "OURS"), "read the sender's value as ours"),
    "--reject": (("FIELD", "THEIRS"), "reject the records that have this value, without asking again"),
    "--forget": (("FIELD", "THEIRS"), "remove a translation"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add_profile(parser)
    for option, (names, text) in OPTIONS.items():
        parser.add_argument(option, action="append", default=[], nargs=len(names), metavar=names, help=text)
    add_no_wait(parser)
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    profile = named_profile(options)
    answers = _answers(profile, options)
    going = translations.save(profile, answers, actor()) if answers else []
    files = _finished(going) if going and not options["no_wait"] else going
    _report(command, profile, files, options["json"])
    stops = [why for file in files if (why := ENROLLMENT_FILES.why_stopped(file))]
    for why in stops:
        command.say(why)
    if stops or any(map(ENROLLMENT_FILES.has_errors, files)) or (answers and translations.held_files(profile)):
        sys.exit(NEEDS_ATTENTION)


def _answers(profile: IntakeProfile, options: dict[str, Any]) -> list[Answer]:
    if not all(ours.strip() for *_, ours in options["set"]):
        raise Refused("--set needs a value of ours. To reject the records, use --reject.")
    fields = list(translations.translatable_fields(profile).values())
    return [
        *(Answer(_path(name, fields), theirs, None) for name, theirs in options["forget"]),
        *(Answer(_path(name, fields), theirs, REJECT) for name, theirs in options["reject"]),
        *(Answer(_path(name, fields), theirs, ours) for name, theirs, ours in options["set"]),
    ]


def _path(name: str, fields: list[Field]) -> str:
    found = [each.path for each in fields if name.casefold() in map(str.casefold, (each.path, each.name, each.display))]
    if len(found) > 1:
        raise Refused(f"Several fields are called {quoted(name)}. Give one of these paths: {', '.join(found)}.")
    if not found:
        known = ", ".join(each.display for each in fields) or "none"
        raise Refused(f"The profile has no field {quoted(name)} that can be translated. It has: {known}.")
    return found[0]


def _finished(going: list[IntakeFile]) -> list[IntakeFile]:
    """Wait for these files, and for those that stood behind them, whose own commands gave up waiting."""
    keys = {file.run.key for file in going} - {""}
    behind = IntakeFile.objects.filter(run__status=Run.Status.RUNNING, run__key__in=keys).order_by("run__receipt")
    files = list(dict.fromkeys([*going, *behind]))
    waiting.wait_for(file.run for file in files)
    return [ENROLLMENT_FILES.find(file.pk) for file in files]


def _report(command: SluiceCommand, profile: IntakeProfile, files: list[IntakeFile], as_json: bool) -> None:
    stored, asked = translations.stored(profile), translations.questions(profile)
    if as_json:
        known = [{"field": field.path, "theirs": theirs, "ours": ours or None} for field, theirs, ours in stored]
        unknown = [{"field": each.field.path, "theirs": each.text, "records": each.records} for each in asked]
        states = [{"file": file.pk, "status": ENROLLMENT_FILES.reported_status(file)} for file in files]
        command.print_json({"translations": known, "unknown": unknown, "files": states})
        return
    for field, theirs, ours in stored:
        command.stdout.write(f'{field.display} "{theirs}": {ours or "its records are rejected"}')
    for each in asked:
        command.stdout.write(f'{each.field.display} "{printable(each.text)}": unknown, in {each.records:,} record(s)')
    if not (stored or asked):
        command.say(f"The profile {profile} has no translations.")
    for file in files:
        ENROLLMENT_FILES.print_outcome(file, command.stdout.write, command.say)
