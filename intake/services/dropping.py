"""Enrollment files that come by a drop folder."""

from typing import BinaryIO

from engine.errors import Refused
from engine.files.drops.folders import Handler
from engine.models import Company, DropFolder, Run
from intake.models import IntakeFile, IntakeProfile
from intake.services import loads


def _submit(folder: DropFolder, stream: BinaryIO, name: str, actor: str) -> tuple[IntakeFile, Run]:
    profile = None
    if chosen := folder.options.get("profile"):
        profile = IntakeProfile.objects.filter(pk=chosen, group__company=folder.company_id).first()
        if profile is None:
            raise Refused(f"{name}: The folder's profile is gone from its company. Choose another on its page.")
    companies = Company.objects.filter(pk=folder.company_id)
    file = loads.submit(stream, name, actor=actor, companies=companies, profile=profile).file
    return file, file.run


def _is_dry_run(run: Run) -> bool:
    return IntakeFile.objects.filter(run=run, dry_run=True).exists()


HANDLER = Handler(_submit, is_trial=_is_dry_run)
