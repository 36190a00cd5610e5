"""A wide census, which has columns for each line of coverage: the coverages that each of its rows states."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from formats.errors import FormatError
from formats.quoting import quoted
from intake.rules.members.lines import CODES, WAIVED, is_tier, is_waiver, is_yes
from intake.rules.readers.tables.column_uses import PLAN_PARTS, YES_OR_NO, Use, coverage_parts, part_of, said_by
from intake.rules.schema import Field, Meaning, Schema

PLAN, START, END, TIER = Meaning.PLAN_CODE, Meaning.COVERAGE_START, Meaning.COVERAGE_END, Meaning.TIER
BLANKS = ("-", "--", "–", "—")  # noqa: RUF001 - People type these for an empty cell.
NOT_APPLICABLE = ("n/a", "na", "none")  # As a tier beside a plan, these waive nothing: dependents' rows have them.

Stated = tuple[int | str, ...]  # A coverage: the place of its line in `Wide.lines`, and a text for each of its fields.


class Source(NamedTuple):
    key: str  # In a block's cells.
    heading: str
    use: Use


class LineColumns:
    """The columns of one line of coverage, with those that it shares. The line of a plain Plan column is ""."""

    def __init__(self, schema: Schema, line: str, own: list[Source], shared: list[Source]) -> None:
        self.line, self.sources, self._own = line, own + shared, len(own)
        parts, given = coverage_parts(schema), [source.use.part for source in self.sources]
        self.fields = [parts[part] for part in dict.fromkeys([PLAN, START, *given]) if part in parts]
        self._has_plans = any(part in PLAN_PARTS for part in given)

    def heading(self, field: Field) -> str:
        parts = (*PLAN_PARTS, *[TIER] * (not self._has_plans)) if field.meaning is PLAN else (part_of(field),)
        return next((source.heading for source in self.sources if source.use.part in parts), "")

    def stated(self, texts: Sequence[str]) -> list[list[str]]:
        """A row's coverages in this line. There are several if its columns disagree, which rejects the record."""
        cells = [(source.use, "" if text in BLANKS else text) for source, text in zip(self.sources, texts, strict=True)]
        plans = self._plans(cells[: self._own])
        values: dict[str, str] = {}
        for place, (use, text) in enumerate(cells):
            applies = plans or use.part == END or (self.line and place < self._own)
            if text and applies and not (use.part in (START, END, TIER) and is_waiver(text)):
                values.setdefault(use.part, text)
        rest = [values.get(part_of(field), "") for field in self.fields[1:]]
        return [[plan, *rest] for plan in plans or [""] * any(rest)]

    def _plans(self, cells: list[tuple[Use, str]]) -> list[str]:
        named: dict[str, str] = {}
        vague: list[str] = []  # What says only that some plan is taken, with the best stand-in first.
        for use, text in cells:
            if not text or use.part not in PLAN_PARTS:
                continue
            if is_waiver(text) or (use.part == YES_OR_NO and text == "0"):
                named[WAIVED] = WAIVED
            elif use.part == YES_OR_NO and (is_yes(text) or text == "1"):
                vague.insert(0, use.plan)
            elif use.part == YES_OR_NO:
                named[text] = f"{text}?"
            elif is_yes(text) or is_tier(text):
                vague.append(text)
            else:
                named.setdefault(text.casefold(), text)
        if named.keys() <= {WAIVED} and vague:
            named[""] = vague[0]
        tier = next((text for use, text in cells if use.part == TIER), "")
        if is_waiver(tier) and not (named and tier.casefold() in NOT_APPLICABLE):
            named[WAIVED] = WAIVED
        elif tier and not self._has_plans:  # As in an 834 that describes no plan, the line's code is the plan's.
            named[""] = CODES[self.line]
        return list(named.values())


class Wide:
    """Groups a spreadsheet's columns by line. If it is no wide census, `lines` is empty."""

    def __init__(self, schema: Schema, used: Sequence[Source], known: Mapping[str, str]) -> None:
        """`used` has the columns that have a use, and `known` the headings of the others, by their fields' paths."""
        by_line: dict[str, list[Source]] = defaultdict(list)
        for source in [*used, *(_of_fields(schema, known) if used else ())]:
            by_line[source.use.line].append(source)
        general = by_line.pop("", [])
        has_general_plan = any(source.use.part == PLAN for source in general)
        by_line = {line: own for line, own in by_line.items() if _can_stand(own, has_general_plan)}
        self.lines: list[LineColumns] = []
        if not any(source in used for own in by_line.values() for source in own):
            return
        shared = [source for source in general if source.use.part not in (PLAN, Meaning.LINE)]
        starts = [source for own in (general, *by_line.values()) for source in own if source.use.part == START]
        if len(starts) == 1 and starts[0] not in shared and len(by_line) + has_general_plan > 1:
            shared += starts  # An end, in contrast, is never borrowed from another line.
        for line in sorted(by_line, key=list(CODES).index):
            _check_once_each(own := by_line[line])
            self.lines.append(LineColumns(schema, line, [each for each in own if each not in shared], shared))
        if has_general_plan:
            self.lines.append(LineColumns(schema, "", general, [each for each in shared if each not in general]))

    @property
    def sources(self) -> dict[str, Source]:
        return {source.key: source for line in self.lines for source in line.sources}

    def coverages(self, cells: Mapping[str, Sequence[str]]) -> list[list[Stated]]:
        """Each row's coverages. Few rows differ in these columns, so each combination is worked out once."""
        keys = list(self.sources)
        rows = list(zip(*(cells[key] for key in keys), strict=True))
        found = {row: list(self._stated(dict(zip(keys, row, strict=True)))) for row in set(rows)}
        return list(map(found.__getitem__, rows))

    def _stated(self, row: Mapping[str, str]) -> Iterator[Stated]:
        for place, line in enumerate(self.lines):
            for texts in line.stated([row[source.key] for source in line.sources]):
                yield place, *texts

    def described(self) -> list[tuple[str, dict[str, str]]]:
        """For `table_records`: each line, with the heading for each of its fields' paths."""
        return [(line.line, {field.path: line.heading(field) for field in line.fields}) for line in self.lines]


def _of_fields(schema: Schema, known: Mapping[str, str]) -> Iterator[Source]:
    """The columns that are a coverage's fields. One whose alias is such as Medical Term Date keeps to its line."""
    for part, field in coverage_parts(schema).items():
        if heading := known.get(field.path):
            said = said_by(schema, heading)
            yield Source(field.path, heading, Use(part, said.line if said else ""))


def _can_stand(own: list[Source], has_general_plan: bool) -> bool:
    """Whether a line's columns can say what it is to have. Beside a plain Plan column, they may be about that plan."""
    parts = {source.use.part for source in own}
    return not parts.isdisjoint(PLAN_PARTS) or (not has_general_plan and (TIER in parts or parts == {END}))


def _check_once_each(own: list[Source]) -> None:
    first: dict[str, Source] = {}
    for source in own:
        if source.use.part not in PLAN_PARTS and (other := first.setdefault(source.use.part, source)) != source:
            raise FormatError(f"{quoted(other.heading)} and {quoted(source.heading)} mean the same. Remove one.")
