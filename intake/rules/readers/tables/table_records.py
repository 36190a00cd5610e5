"""The records of one range of a spreadsheet. All the rows of a member make one record."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, compress, repeat
from typing import Any

import orjson
import zstandard

from formats.batching import batched
from formats.quoting import shortened
from formats.values import Invalid
from intake.rules.members.data import folded
from intake.rules.members.lines import OF_LINE, with_lines
from intake.rules.readers.problems import about_value, as_typed
from intake.rules.readers.records import LINE, Data, Problem, Record
from intake.rules.readers.tables.columns import DAMAGED, ORIGIN_HEADING, origins_in
from intake.rules.readers.tables.member_rows import Row
from intake.rules.readers.tables.values import Style, are_clean_ids, cleaner
from intake.rules.schema import Entity, Field, Meaning, Schema

# If a member's rows differ in one of these, taking either could cover the wrong days or family.
MUST_AGREE = (Meaning.SUBSCRIBER_ID, Meaning.RELATIONSHIP, Meaning.COVERAGE_START, Meaning.COVERAGE_END)

COVERAGES = "coverages"  # Of a wide census: the column that has each row's, as `wide.Stated`.

HANDFUL = 200  # The cells of so few members stay in the processor's cache.

_Problems = dict[int, list[Problem]]  # By line.


class _Column:
    """A field's cells in one range. Each different text is cleaned once."""

    def __init__(self, schema: Schema, style: Style, path: str) -> None:
        self.field = schema.fields[path]
        self._schema, self._clean = schema, cleaner(schema, self.field, style)
        self._values = {"": ""}
        self._complaints: dict[str, list[tuple[str, bool]]] = {}  # Each with whether it only warns.

    def cleaned(self, texts: Sequence[str], lines: Sequence[int], problems: _Problems) -> Sequence[str]:
        """The canonical values of some cells. Complaints are added to `problems`."""
        if are_clean_ids(self._schema, self.field, texts):
            return texts
        self._learn(set(texts).difference(self._values))
        if self._complaints:
            for line, text in zip(lines, texts, strict=True):
                for complaint, warns in self._complaints.get(text, ()):
                    problems[line].append(about_value(self.field, text, line, complaint, warns))
        return list(map(self._values.__getitem__, texts))

    def _learn(self, texts: set[str]) -> None:
        warnings: list[str] = []
        for text in texts:
            try:
                self._values[text] = self._clean(text, warnings)
            except Invalid as invalid:
                self._values[text], self._complaints[text] = as_typed(text), [(str(invalid), False)]
            if warnings:
                self._complaints.setdefault(text, [(warning, True) for warning in warnings])
                warnings.clear()


def read(record_range: bytes, part: slice, schema: Schema) -> Iterator[Record]:
    """A range's first line describes its columns, and each other line has the rows of one member."""
    head, *members = zstandard.decompress(record_range).split(b"\n")
    paths, style, *wide = orjson.loads(head)
    if wide or any(path.endswith(OF_LINE) for path in paths):
        schema = with_lines(schema)
    column = cache(partial(_Column, schema, Style(*style)))
    for some in batched(members[part], HANDFUL):
        yield from _records(schema, column, paths, wide, orjson.loads(b"[[%b]]" % b"],[".join(some)))


def _records(
    schema: Schema, column: Callable[[str], _Column], paths: list[str], wide: list[Any], members: list[list[Row]]
) -> Iterator[Record]:
    """Cells are cleaned a column at a time, and records are then made one by one."""
    members = [rows if len(rows) == 1 else sorted(rows) for rows in members]
    lines, noted, *cells = zip(*chain.from_iterable(members), strict=True)
    problems: _Problems = defaultdict(list)
    for line, found in compress(zip(lines, noted, strict=True), noted):
        problems[line] = [Problem(*each) for each in found]
    columns: dict[str, Sequence[str]] = dict(zip(paths, cells, strict=True))
    origins = dict(zip(lines, columns.pop(ORIGIN_HEADING, ()), strict=False))
    stated = columns.pop(COVERAGES, ())
    columns = {path: column(path).cleaned(texts, lines, problems) for path, texts in columns.items()}
    instances = _instances(schema.root, columns, lines)
    assert instances, "A spreadsheet has a column of member ids."
    if wide and schema.coverage:
        coverages = _coverages(column, wide, stated, lines, problems)
        instances = map(_with_coverages, instances, repeat(schema.coverage.name), coverages)
    for rows in members:
        line, values = rows[0][0], next(instances)
        record = Record(line, {"values": values}, problems.get(line) or [])
        if len(rows) > 1:
            for row in rows[1:]:
                record.problems.extend(problems.get(row[0], ()))
                _merge(schema.root, values, next(instances), record.problems)
        if origins:
            _add_origins(record, {row[0]: origins[row[0]] for row in rows})
        yield record


def _with_coverages(values: Data, name: str, coverages: list[Data]) -> Data:
    values[name] = coverages + values.get(name, [])
    return values


def _coverages(
    column: Callable[[str], _Column], wide: list[Any], stated: Sequence[Any], lines: Sequence[int], problems: _Problems
) -> list[list[Data]]:
    """Each row's coverages in a wide census. A complaint names its column, since one field has several."""
    found: list[list[Data]] = [[] for _ in lines]
    for place, (benefit_line, headings) in enumerate(wide):
        own = [(at, each) for at, row in enumerate(stated) for each in row if each[0] == place]
        numbers, columns = [lines[at] for at, _ in own], dict[str, Sequence[str]]()
        for part, (path, heading) in enumerate(headings.items(), 1):
            texts, complaints = [each[part] for _, each in own], defaultdict[int, list[Problem]](list)
            columns[column(path).field.name] = column(path).cleaned(texts, numbers, complaints)
            for problem in chain.from_iterable(complaints.values()):
                named = problem._replace(message=f'Under "{shortened(heading)}": {problem.message}')
                if named not in problems[problem.line]:  # A shared column is read for each line.
                    problems[problem.line].append(named)
        names = (LINE, OF_LINE, *columns)
        for (at, _), values in zip(own, zip(numbers, repeat(benefit_line), *columns.values()), strict=True):
            found[at].append(dict(zip(names, values, strict=True)))
    return found


def _add_origins(record: Record, cells: Mapping[int, str]) -> None:
    for line, text in cells.items():
        if (origins := origins_in(text)) is None:
            record.problems.append(Problem(line, "", DAMAGED))
        for origin in origins or ():
            if origin not in (known := record.incoming.setdefault("fixes", [])):
                known.append(origin)


def _instances(entity: Entity, columns: Mapping[str, Sequence[str]], lines: Sequence[int]) -> Iterator[Data] | None:
    """The entity's values in each row, or None if the spreadsheet has no column for it."""
    parts: dict[str, Iterable[Any]] = {
        name: columns[field.path] for name, field in entity.fields.items() if field.path in columns
    }
    for name, inner in entity.entities.items():
        if found := _instances(inner, columns, lines):
            parts[name] = ([each] for each in found) if inner.key else found
    rows = zip(lines, *parts.values(), strict=True)
    return map(dict, map(zip, repeat((LINE, *parts)), rows)) if parts else None


def _merge(entity: Entity, kept: Data, later: Data, problems: list[Problem]) -> None:
    for name, field in entity.fields.items():
        if (value := later.get(name)) and value != kept.setdefault(name, ""):
            _take(field, kept, value, later[LINE], problems)
    for name, inner in entity.entities.items():
        if name in later and inner.key:
            for instance in later[name]:
                _merge_instance(inner, kept[name], instance, problems)
        elif name in later and later[name] | {LINE: kept[name][LINE]} != kept[name]:
            _merge(inner, kept[name], later[name], problems)


def _take(field: Field, kept: Data, value: str, line: int, problems: list[Problem]) -> None:
    earlier = kept.get(LINE + field.name, kept[LINE])
    refused = {problem.line for problem in problems if problem.field == field.path and not problem.warning}
    if kept[field.name] and earlier in refused:  # Whoever corrects the record must see it.
        return
    if kept[field.name] and line not in refused and folded(kept[field.name]) != folded(value):
        warns = field.meaning not in MUST_AGREE
        outcome = f"The one in row {line} is used." if warns else "Make the rows agree."
        message = f"The member has another {field.display} in row {earlier}. {outcome}"
        problems.append(Problem(line, field.path, message, warns))
    kept[field.name], kept[LINE + field.name] = value, line


def _merge_instance(entity: Entity, kept: list[Data], later: Data, problems: list[Problem]) -> None:
    if _is_empty(later):
        return
    if not kept or _is_empty(kept[0]):
        kept[:1] = [later]
        return
    for instance in kept:
        if all(instance.get(name) == later.get(name) for name in entity.key):
            _merge(entity, instance, later, problems)
            return
    kept.append(later)


def _is_empty(values: Any) -> bool:
    for value in values.values() if type(values) is dict else values:
        if value and type(value) is not int and (type(value) is str or not _is_empty(value)):
            return False
    return True
