"""What every stage of a load starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

from django.db.models import Model
from django.utils import timezone

from engine import bulk, rows
from engine.files.storage import open_stored
from engine.models import Run
from engine.system_settings import Setting
from intake.models import IntakeFile, IntakeRecord, MemberChange, PlainRecords
from intake.rules.definitions.translations import translated
from intake.rules.loading.holds import ProfileSettings
from intake.rules.members.spans import FileFacts
from intake.rules.readers.registry import READERS, Reader
from intake.rules.schema import Field, Schema
from intake.services.definitions import layouts

BATCH_SIZE = Setting("IntakeBatchSize", 4000, 1, 10_000, "Enrollment records in one batch.", "Enrollment batch size")
PENDING = IntakeRecord.Outcome.PENDING.value
PREVIEW = (MemberChange, IntakeRecord, PlainRecords)  # What previewing a file writes.
SET_ASIDE = "Processing the record kept failing, and staff discarded it. The run's page has the error."


def group_guard(group_id: int) -> str:
    """Guards the order of a group customer's files, and which of them may change its members."""
    return f"intake group {group_id}"


@dataclass
class Load:
    run: Run
    file: IntakeFile

    @classmethod
    def of(cls, run: Run) -> "Load":
        [file] = bulk.by_key(IntakeFile, run.pk, "run_id")
        file._state.fields_cache["run"] = run
        return cls(run, file)

    @property
    def group_id(self) -> int:
        return self._with("profile").profile.group_id

    @cached_property
    def file_fields(self) -> dict[str, Field]:
        return layouts.file_fields(self._with("definition_version").definition_version)

    @cached_property
    def record_fields(self) -> dict[str, Field]:
        return layouts.record_fields(self._with("definition_version").definition_version)

    @cached_property
    def schema(self) -> Schema:
        """The file's record schema. In its date limits, "today" is the day of receipt, however long the load takes."""
        version = self._with("profile_version").profile_version
        schema = layouts.schema_of(version, timezone.localdate(self.run.started_at))
        return translated(schema, self.profile_settings.translations)

    @cached_property
    def profile_settings(self) -> ProfileSettings:
        return ProfileSettings.among(self.file.profile_settings)

    @cached_property
    def facts(self) -> FileFacts:
        file, received = self.file, timezone.localdate(self.run.started_at).isoformat()
        as_of, by_columns = file.as_of.isoformat() if file.as_of else "", file.format == IntakeFile.Format.TABLE
        return FileFacts(file.profile_id, received, as_of, file.full, self.profile_settings.replacing_plans, by_columns)

    @property
    def reader(self) -> Reader:
        return READERS[self.file.format]

    def open(self) -> BinaryIO:
        return open_stored(self._with("stored").stored)

    def _with(self, name: str) -> IntakeFile:
        """The file, with what one of its keys refers to. Every batch asks, and the ORM's own way is far slower."""
        if name not in self.file._state.fields_cache:
            bulk.follow(self.file, name)
        return self.file

    def locked_file(self) -> IntakeFile:
        return bulk.by_key(IntakeFile, self.file.pk, lock=True)[0]

    def note(self, **values: object) -> None:
        vars(self.file).update(values)
        rows.save(self.file, values)

    def delete(self, *models: type[Model]) -> None:
        """Delete the file's rows of these models."""
        for model in models:
            bulk.execute(f"DELETE FROM {model._meta.db_table} WHERE file_id = %s", self.file.pk)
