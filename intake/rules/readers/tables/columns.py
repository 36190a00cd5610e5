"""Which column of a spreadsheet is which field, and the columns that Sluice adds to a workbook of rejects."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import BinaryIO, NamedTuple

from formats.tables.reader import MOST_TITLE_ROWS, Columns, folded, top_rows
from intake.rules.members.lines import LINE_HEADING, WORDS
from intake.rules.readers.records import Header
from intake.rules.schema import Field, Schema

FIX_HEADING = "What Sluice rejected"
ORIGIN_HEADING = "Rejected record"  # In a workbook of rejects: the file and record that a row stands for.
OWN_HEADINGS = (ORIGIN_HEADING, FIX_HEADING, LINE_HEADING)
SHEET = "Census"  # Of several sheets that have the columns, the one that is read.
SAMPLE_ROWS = 50
DAMAGED = 'The cell under "Rejected record" is not as Sluice wrote it. Put it back, or download the workbook again.'
_ORIGIN = re.compile(r"\s*file\s*(\d{1,9})\s*record\s*(\d{1,9})\s*", re.IGNORECASE | re.ASCII)


class Sample(NamedTuple):
    headings: list[str]
    matched: list[Field | None]
    rows: list[list[str]]  # As wide as the headings.
    sheet: str
    complete: bool  # Whether its headings would let it load.


def _spellings(field: Field) -> list[tuple[str, ...]]:
    """The headings that a field answers to, from the strongest claim to the weakest."""
    within = " ".join(field.entities)
    return [
        (field.path,),
        field.aliases,
        (field.display,),
        (field.name,),
        (f"{within} {field.display}", f"{within} {field.name}"),
    ]


@lru_cache(maxsize=8)
def _owners(schema: Schema) -> dict[str, Field]:
    """The field for each folded heading. A heading on which two fields have an equal claim belongs to neither."""
    claims: dict[str, dict[int, set[Field]]] = defaultdict(lambda: defaultdict(set))
    for field in schema.fields.values():
        for rank, headings in enumerate(_spellings(field)):
            for heading in filter(None, map(folded, headings)):
                claims[heading][rank].add(field)
    strongest = {heading: ranks[min(ranks)] for heading, ranks in claims.items()}
    return {heading: fields.pop() for heading, fields in strongest.items() if len(fields) == 1}


def heading_of(schema: Schema, field: Field) -> str:
    """A heading that matches only this field."""
    path, aliases, display, name, qualified = _spellings(field)
    choices = (*display, *name, *aliases, *qualified, *path)
    return next((each for each in choices if _owners(schema).get(folded(each)) is field), field.path)


def columns_of(schema: Schema) -> Columns:
    """The columns that a spreadsheet may have for this schema, each named by its field's path."""
    spellings = defaultdict(list)
    for heading, field in _owners(schema).items():
        spellings[field.path].append(heading)
    others = [path for path in schema.fields if path != schema.member_id.path]
    labels = {path: heading_of(schema, field) for path, field in schema.fields.items()}
    fewest = min(2, len(schema.fields))
    optional = [*others, *OWN_HEADINGS]
    return Columns([schema.member_id.path], optional, spellings, labels, fewest, as_shown=True, keep_ignored=True)


def choices_of(schema: Schema, more: Iterable[str]) -> list[Columns]:
    """`columns_of`, and the same for a spreadsheet whose only columns beside the id are of a line, or of `more`."""
    columns = columns_of(schema)
    usual = (line + part for line in WORDS for part in ("Plan", "Tier", "Term Date", "End Date"))
    others = sorted({*map(folded, usual), *more} - _owners(schema).keys())
    return [columns, columns._replace(optional=[*columns.optional, *others])]


def read_header(stream: BinaryIO) -> Header:
    """A spreadsheet's header, which names no profile and says only whether the file is a workbook of rejects."""
    cells = {cell for _, rows in top_rows(stream, MOST_TITLE_ROWS + 1) for row in rows for cell in row}
    return Header(only_corrections=not set(map(folded, OWN_HEADINGS)).isdisjoint(map(folded, cells)))


def sample(stream: BinaryIO, schema: Schema) -> Sample:
    """The likeliest row of headings and the first rows under it, even if no heading is known."""
    owners, fewest = _owners(schema), columns_of(schema).fewest
    best, most = Sample([], [], [], "", complete=False), (False, False, 0.0)
    for sheet, rows in top_rows(stream, MOST_TITLE_ROWS + 1 + SAMPLE_ROWS):
        for place, cells in enumerate(rows[: MOST_TITLE_ROWS + 1]):
            matched = [owners.get(folded(cell)) for cell in cells]
            known = [field for field in matched if field]
            fits = schema.member_id in known and len(set(known)) >= fewest
            below = rows[place + 1 : place + 1 + SAMPLE_ROWS]
            score = (fits, fits and folded(sheet) == folded(SHEET), 2 * len(known) + _likeness(cells, below[:5]))
            if score > most:
                width = max(at for at, cell in enumerate(cells, 1) if cell or at == 1)
                below = [(row + [""] * width)[:width] for row in below]
                complete = fits and len(known) == len(set(known))
                best, most = Sample(cells[:width], matched[:width], below, sheet, complete), score
    return best


def _likeness(cells: list[str], below: list[list[str]]) -> float:
    """How much a row looks like headings: many different words, with rows as wide beneath them. Higher is likelier."""
    words = {cell for cell in cells if 2 * sum(map(str.isalpha, cell)) > len(cell)}
    widest = max((len(row) for row in below), default=1)
    return min(len(words), widest) + bool(below) / 2


def origin_text(origins: list[list[int]]) -> str:
    """The cell that names a row's rejected records. It is in words, since a spreadsheet would take 7-4 for a date."""
    return " ".join(f"File {file} record {number}" for file, number in origins)


def origins_in(text: str) -> list[list[int]] | None:
    """The file and record numbers in a cell, or None if the text is not as `origin_text` writes it."""
    return None if _ORIGIN.sub("", text) else [[int(file), int(number)] for file, number in _ORIGIN.findall(text)]
