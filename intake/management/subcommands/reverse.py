"""Puts every member back as before a file. Members that it added are deactivated."""

from argparse import ArgumentParser
from typing import Any

from engine.commands import SluiceCommand
from engine.terminal import actor, add_file_id, add_json
from intake.services.file_type import ENROLLMENT_FILES
from intake.services.loading.reversal import reverse


def add_arguments(parser: ArgumentParser) -> None:
    add_file_id(parser)
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    file = ENROLLMENT_FILES.find(options["file"])
    done = reverse(file, actor())
    if options["json"]:
        command.print_json({"file": file.pk, "status": "reversed", **done._asdict()})
    else:
        command.stdout.write(
            f"File {file.pk}: reversed. Members: {done.restored:,} restored, {done.deactivated:,} deactivated."
        )
