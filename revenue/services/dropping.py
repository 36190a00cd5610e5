"""Readings that come by a drop folder."""

from typing import BinaryIO

from engine.files.drops.folders import Handler
from engine.models import DropFolder, Run
from revenue.models import ImportFile
from revenue.services import imports


def _submit(folder: DropFolder, stream: BinaryIO, name: str, actor: str) -> tuple[ImportFile, Run]:
    file = imports.submit(stream, name, company=folder.company, actor=actor, **folder.options).file
    return file, file.run


HANDLER = Handler(_submit)
