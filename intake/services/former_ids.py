"""The ids that members had before a correction or a merge. They are read from the members' history."""

from collections.abc import Collection

from engine import bulk

# `c` is a change that took an id, and `m` the active member whom that id now stands for.
# CASE hides the index of applied changes. Statistics taken before a file was applied would have PostgreSQL read it all.
# Adding 0 keeps it from starting at the files or the members, and reading all of their changes.
HOLDERS = """intake_memberchange c
    CROSS JOIN intake_intakefile cf CROSS JOIN intake_member was CROSS JOIN intake_member m
    WHERE c.left_number > '' AND CASE WHEN c.applied THEN TRUE END AND cf.id = c.file_id + 0
        AND cf.reversed_at IS NULL AND was.id = c.member_id + 0 AND m.id = COALESCE(was.merged_into_id, was.id)
        AND m.active"""


def holders(numbers: Collection[str], columns: str) -> list[bulk.Row]:
    """Columns of HOLDERS, for each member of any group customer who once had one of these ids."""
    in_list, parameter = bulk.each_text(numbers)
    return bulk.select(f"SELECT {columns} FROM {HOLDERS} AND c.left_number {in_list}", parameter)


def of_member(member_id: int) -> list[str]:
    rows = bulk.select(f"SELECT DISTINCT c.left_number FROM {HOLDERS} AND m.id = %s ORDER BY 1", member_id)
    return [number for (number,) in rows]


def member_ids(number: str) -> list[int]:
    return [pk for (pk,) in holders([number], "m.id")]
