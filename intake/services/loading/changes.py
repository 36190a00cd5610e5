"""Writing a preview's changes to their table."""

from dataclasses import fields
from operator import attrgetter

from engine import bulk
from engine.bulk import as_json
from intake.models import MemberChange
from intake.rules.loading.entries import Change

RARE_COLUMNS = ["notes", "ends_coverage", "left_number"]
PLAIN_COLUMNS = [each.name for each in fields(Change) if each.name not in ("before", "after", *RARE_COLUMNS)]
CHANGE_COLUMNS = [*PLAIN_COLUMNS, "before", "after", "file_id", "last_of_step", "applied"]


def insert_changes(rows: list[bulk.Row]) -> None:
    for columns in (CHANGE_COLUMNS, CHANGE_COLUMNS + RARE_COLUMNS):
        bulk.insert(MemberChange, columns, [row for row in rows if len(row) == len(columns)])


def change_rows(file_id: int, changes: list[Change]) -> list[bulk.Row]:
    last = {(change.member_id, change.step): change for change in changes}
    plain = attrgetter(*PLAIN_COLUMNS)
    return [
        (
            *plain(change),
            change.before and as_json(change.before),
            as_json(change.after),
            file_id,
            last[change.member_id, change.step] is change,
            False,
            *(
                (change.notes and as_json(change.notes), change.ends_coverage, change.left_number)
                if change.notes or change.ends_coverage or change.left_number
                else ()
            ),
        )
        for change in changes
    ]
