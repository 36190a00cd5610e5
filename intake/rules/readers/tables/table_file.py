"""Reads a spreadsheet once, to detect how it writes dates and numbers and to cut its rows into ranges of members."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice, repeat
from typing import BinaryIO

import orjson
import zstandard

from formats.blocks import Tick
from formats.date_order import DAY_FIRST, EITHER, MONTH_FIRST
from formats.errors import FormatError
from formats.quoting import shortened
from formats.tables.conventions import DateDetector, decimal_marks
from formats.tables.reader import Block, ignored_key, open_table
from formats.values import DataType
from intake.rules.definitions.constraints import accepted
from intake.rules.loading.holds import NOBODY, UNREAD_COLUMNS
from intake.rules.members.data import folded
from intake.rules.members.ids import canonical_id, is_placeholder, without_placeholders
from intake.rules.members.lines import LINE_HEADING, OF_LINE, with_lines
from intake.rules.readers import unread
from intake.rules.readers.records import MAX_RANGE_BYTES, Problem
from intake.rules.readers.tables.column_uses import (
    FULL_NAME,
    NAMES,
    NO_COMMA,
    Layout,
    coverage_parts,
    may_be_headings,
    split_name,
)
from intake.rules.readers.tables.columns import FIX_HEADING, ORIGIN_HEADING, OWN_HEADINGS, SHEET, choices_of
from intake.rules.readers.tables.member_rows import MemberRows, Trait
from intake.rules.readers.tables.row_owners import Remarks, SubscriberAbove
from intake.rules.readers.tables.table_records import COVERAGES
from intake.rules.readers.tables.values import Style, are_clean_ids, as_text, cleaner
from intake.rules.readers.tables.wide import Source, Stated, Wide
from intake.rules.schema import Field, Meaning, Schema

MOST_LISTED = 50
OVERFLOW = (
    "The row has values past the last heading, or under none. Give their column a heading, or put quotation marks "
    "around a value that holds the separator."
)


class Census:
    """One spreadsheet of members. Call `read`, then `ranges`, then `close`."""

    def __init__(
        self, stream: BinaryIO, schema: Schema, today: date, subscriber_above: bool, tick: Tick, layout: Layout
    ) -> None:
        self._schema, self._style, self._tick = schema, Style(today.isoformat()), tick
        self._table = open_table(stream, choices_of(schema, layout.uses), SHEET, tick)
        # A workbook of rejected records is laid out by Sluice, whatever the sender's files are like.
        self._layout = Layout() if FIX_HEADING in self._table.headings else layout
        self._sort_columns()
        headings, family = self._table.headings, schema.subscriber_id
        # In a workbook of rejected records, the row above is not the one that the sender put there.
        follows = subscriber_above and FIX_HEADING not in headings
        self._above = SubscriberAbove(schema, family) if follows and family else None
        self.fields = [
            field
            for path, field in schema.fields.items()
            if path in self._plain or field in self._names or (self._above and field is family)
        ]
        self._traits = [field for field in self.fields if field.meaning in (Meaning.BIRTH_DATE, Meaning.FIRST_NAME)]
        self._dates, self._marks = DateDetector(), defaultdict[str, set[str]](set)
        self._remarks, self._member_rows = Remarks(schema), MemberRows(tick)
        self._extra = {ORIGIN_HEADING: ORIGIN_HEADING} if ORIGIN_HEADING in headings else {}  # By key, what it is.
        if LINE_HEADING in headings and (coverage := with_lines(schema).coverage):
            self._extra[LINE_HEADING] = coverage.fields[OF_LINE].path
        self._skipped: list[int] = []
        self._ending_columns: set[str] = set()  # The unknown ones whose values may end coverage.
        self._names_a_plan = False

    def _sort_columns(self) -> None:
        """Tell apart the columns that are simply a field, those of a wide census, a whole name, and the unknown."""
        schema, table = self._schema, self._table
        columns = {key: heading for key, heading in table.headings.items() if key not in OWN_HEADINGS}
        columns |= {ignored_key(place): heading for place, heading in enumerate(table.ignored)}
        uses = {key: self._layout.use_of(schema, heading, schema.fields.get(key)) for key, heading in columns.items()}
        known = {key: heading for key, heading in columns.items() if key in schema.fields and not uses[key]}
        used = [Source(key, columns[key], use) for key, use in uses.items() if use and use.line]
        self._wide = Wide(schema, used, known)
        self._name_key = next((key for key, use in uses.items() if use and use.part == FULL_NAME), "")
        self._names = [schema.by_meaning[each] for each in NAMES if self._name_key and each in schema.by_meaning]
        taken = {*self._wide.sources, self._name_key}
        self._plain = {key: heading for key, heading in known.items() if key not in taken}
        self._unknown = {key: heading for key, heading in columns.items() if key not in taken and key not in known}
        self._name_headings = {field.path: columns[self._name_key] for field in self._names}

    @property
    def headings(self) -> dict[str, str]:
        """By field path, the heading as the sender spells it."""
        return self._name_headings | self._plain

    def close(self) -> None:
        self._member_rows.close()

    def read(self, most_blocks: int | None = None) -> None:
        for place, whole in enumerate(islice(self._table.blocks, most_blocks)):
            block = self._below_headings(whole) if self._layout.second_headings and not place else whole
            if not block.numbers:
                continue
            cells = self._cells(block)
            for field in self.fields:
                if field.type is DataType.DATE:
                    self._dates.add(field.path, cells[field.path], block.numbers)
                elif field.type.is_numeric:  # A number cell says nothing of how the text around it is typed.
                    self._marks[field.path] |= decimal_marks(
                        c for c in block.cells.get(field.path, ()) if type(c) is str
                    )
            self._detect_unread(block)
            self._keep(block, cells, self._coverages(block))
        self._member_rows.drop(self._remarks.lines)

    def _below_headings(self, block: Block) -> Block:
        """The first block without its second row of headings. A row that may be a member's stays."""
        member = block.cells[self._schema.member_id.path][0]
        may_be_id = " " not in member and any(map(str.isdigit, member)) and not is_placeholder(canonical_id(member))
        if may_be_id or not may_be_headings([column[0] for column in block.cells.values()]):
            return block
        self._skipped = [block.numbers[0]]
        cells = {key: column[1:] for key, column in block.cells.items()}
        return Block(block.numbers[1:], cells, set(block.overflowing) - {block.numbers[0]})

    def _coverages(self, block: Block) -> list[list[Stated]]:
        """Each row's coverages, if the spreadsheet is a wide census. Their dates and numbers show its style too."""
        if not self._wide.lines:
            return []
        parts, cells = coverage_parts(self._schema), {}
        for key, source in self._wide.sources.items():
            field = parts.get(source.use.part)
            cells[key] = block.cells[key]
            if field and field.type is DataType.DATE:
                self._dates.add(field.path, cells[key], block.numbers)
            elif field and field.type.is_numeric:
                self._marks[field.path] |= decimal_marks(cell for cell in cells[key] if type(cell) is str)
            if field and self._table.is_workbook:
                cells[key] = as_text(self._schema, field, cells[key])
        coverages = self._wide.coverages(cells)
        self._names_a_plan = self._names_a_plan or any(coverages)
        return coverages

    def _detect_unread(self, block: Block) -> None:
        if plan := self._schema.by_meaning.get(Meaning.PLAN_CODE):
            stated = [each.path for each in self._schema.fields.values() if each.entities == plan.entities]
            paths = stated if plan.default else [plan.path]
            self._names_a_plan |= any(any(block.cells.get(path, ())) for path in paths)
        for key, heading in self._unknown.items():
            if unread.says_ended(heading, block.cells[key]):
                self._ending_columns.add(heading)

    def unread(self) -> dict[str, list[str]]:
        """By kind of hold, what the spreadsheet has that was not read and may bear on coverage."""
        if self._schema.coverage is None:
            return {}
        has_start = self._schema.by_meaning[Meaning.COVERAGE_START] in self.fields or any(
            source.use.part == Meaning.COVERAGE_START for source in self._wide.sources.values()
        )
        columns = [
            heading
            for heading in self._unknown.values()
            if heading in self._ending_columns or unread.looks_like_coverage(heading, has_start)
        ]
        return {UNREAD_COLUMNS: columns, NOBODY: [] if self._names_a_plan or self._extra else [NOBODY]}

    def _cells(self, block: Block) -> dict[str, list[str]]:
        blank = [""] * len(block.numbers)
        cells = {field.path: block.cells[field.path] if field.path in self._plain else blank for field in self.fields}
        if self._name_key:
            texts = block.cells[self._name_key]
            split = [split_name(text, len(self._names) > 2) or (text, "", "") for text in texts]
            for field, parts in zip(self._names, zip(*split, strict=True), strict=False):
                cells[field.path] = [own or part for own, part in zip(cells[field.path], parts, strict=True)]
        if self._table.is_workbook:
            return {field.path: as_text(self._schema, field, cells[field.path]) for field in self.fields}
        return cells

    def _accepted(self, cells: dict[str, list[str]], field: Field | None) -> list[str]:
        if field is None or field.path not in cells:
            return [field.default if field else ""] * len(cells[self._schema.member_id.path])
        if are_clean_ids(self._schema, field, cells[field.path]):
            return cells[field.path]
        clean = cleaner(self._schema, field, self._style)
        values = {text: accepted(clean, text) for text in set(cells[field.path])} | {"": field.default}
        return list(map(values.__getitem__, cells[field.path]))

    def _keep(self, block: Block, cells: dict[str, list[str]], coverages: list[list[Stated]]) -> None:
        numbers, family = block.numbers, self._schema.subscriber_id
        ids = self._accepted(cells, self._schema.member_id)
        problems = {line: [list(Problem(line, "", OVERFLOW))] for line in block.overflowing}
        totals = self._remarks.add(numbers, cells | self._first_coverage(coverages), ids)
        if self._above and family:
            roles = self._accepted(cells, self._schema.relationship)
            rows = zip(numbers, ids, roles, self._accepted(cells, family), cells[family.path], strict=True)
            # The cells of a row that overflows may have slipped, and so say nothing for sure.
            sure = ((row[0], "", "", "", row[4]) if row[0] in problems or row[0] in totals else row for row in rows)
            filled = list(self._above.fill(sure))
            cells[family.path] = [number for number, _ in filled]
            problems |= {problem.line: [list(problem)] for _, problem in filled if problem}
        for line, text in zip(numbers, block.cells.get(self._name_key, ()), strict=False):
            if text and not split_name(text, False):
                problems.setdefault(line, []).append(list(Problem(line, self._names[0].path, NO_COMMA)))
        people = zip(ids, *(cells[field.path] for field in self._traits), strict=True)
        extra: list[Sequence[object]] = [block.cells[key] for key in self._extra]
        extra += [coverages] if coverages else []
        whole = zip(numbers, map(problems.get, numbers, repeat(())), *cells.values(), *extra, strict=True)
        members = [member or None for member in without_placeholders(ids)]
        families = without_placeholders(self._accepted(cells, family))
        texts = map(bytes.decode, map(orjson.dumps, whole))
        self._member_rows.add(zip(numbers, members, families, map(hash, people), texts, strict=True))

    def _first_coverage(self, coverages: list[list[Stated]]) -> dict[str, list[str]]:
        """The plan and start of each wide row's first coverage, which show that the row is no note."""
        fields = self._wide.lines[0].fields[:2] if coverages else []
        return {
            field.path: [str(row[0][place]) if row else "" for row in coverages]
            for place, field in enumerate(fields, 1)
        }

    def stated_order(self, given: str) -> str:
        """The order of day and month that a person has given, or else that the dates show, or ""."""
        orders, rows = self._dates.orders, self._dates.examples
        if len(orders) > 1 and not given:
            raise FormatError(
                f"Row {rows[DAY_FIRST]} has a date with the day first, and row {rows[MONTH_FIRST]} one with the month "
                "first. Write all dates in one order."
            )
        return given or "".join(orders)

    def contradicts(self, order: str) -> bool:
        return any(other != order for other in self._dates.orders)

    @property
    def ambiguous_row(self) -> int | None:
        """The first row with a date that reads two ways."""
        return self._dates.examples.get(EITHER)

    def style(self, date_order: str) -> Style:
        in_file = set().union(*self._marks.values())
        marks = {path: "".join(own or in_file) for path, own in self._marks.items() if len(own or in_file) == 1}
        serials = dict.fromkeys(self._dates.serial_columns(self._table.is_workbook), str(self._table.day_zero))
        return Style(self._style.today, date_order, serials, marks)

    def notices(self) -> list[str]:
        lists = {
            "Columns that match no field were ignored": list(map(shortened, self._unknown.values())),
            "A second row of headings was skipped, in row": list(map(str, self._skipped)),
            "Lines of coverage were read from columns of their own": [
                each.line for each in self._wide.lines if each.line
            ],
            "Rows of totals or notes were ignored": list(map(str, self._remarks.lines)),
        }
        return [f"{what}: {_listed(items)}." for what, items in lists.items() if items]

    def ranges(self, style: Style, size: int) -> Iterator[tuple[int, int, bytes]]:
        """For each range of members: its first line, its number of records, and its data for `table_records.read`."""
        traits = [self._trait(field, style) for field in self._traits]
        id_place = self._place(self._schema.member_id)
        self._member_rows.part_namesakes(traits)
        self._member_rows.name_the_rest(traits, lambda row: str(row[id_place]))
        members = self._member_rows.members()
        wide = self._wide.described()
        paths = [*(field.path for field in self.fields), *self._extra.values(), *[COVERAGES] * bool(wide)]
        head = orjson.dumps([paths, list(style), *wide])
        while some := list(islice(_within(members, MAX_RANGE_BYTES), size)):
            self._tick()
            yield some[0][0], len(some), zstandard.compress(b"\n".join([head, *(rows for _, rows in some)]), 1)

    def _place(self, field: Field) -> int:
        return 2 + self.fields.index(field)

    def _trait(self, field: Field, style: Style) -> Trait:
        clean, place = cleaner(self._schema, field, style), self._place(field)
        return Trait(field, lambda row: folded(accepted(clean, row[place])))


def _within(members: Iterator[tuple[int, bytes]], room: int) -> Iterator[tuple[int, bytes]]:
    for member in members:
        yield member
        if (room := room - len(member[1])) < 0:
            return


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - MOST_LISTED:,} more" if len(items) > MOST_LISTED else ""
    return ", ".join(items[:MOST_LISTED]) + more
