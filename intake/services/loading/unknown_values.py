"""Finding the values in a previewed file that its profile does not know."""

from collections.abc import Iterator
from typing import Any

from formats.blocks import Tick, no_tick
from intake.models import IntakeFile, IntakeRecord
from intake.rules.loading.holds import Hold
from intake.rules.loading.unknown_values import UnknownValue, for_unknown, unknown_in
from intake.rules.readers.records import Problem
from intake.rules.schema import Schema
from intake.services.loading.context import Load
from intake.services.masking import mask_of


def holds_of(load: Load, tick: Tick) -> Iterator[Hold]:
    return for_unknown(unknown_values(load.file, load.schema, tick))


def unknown_values(file: IntakeFile, schema: Schema, tick: Tick = no_tick) -> list[UnknownValue]:
    """They are shown unmasked, so those of a field that any of the group's schemas marks as sensitive are left out."""

    def problems(stored: list[list[Any]]) -> list[Problem]:
        tick()
        return [Problem(*each) for each in stored]

    rejected = file.records.filter(outcome=IntakeRecord.Outcome.REJECTED, read_problems__isnull=False)
    rows = rejected.order_by("number").values_list("incoming", "read_problems").iterator()
    found = unknown_in(schema, ((incoming, problems(stored or [])) for incoming, stored in rows))
    hidden = mask_of(file.profile.group_id).sensitive if found else set()
    return [each for each in found if each.field.path not in hidden]
