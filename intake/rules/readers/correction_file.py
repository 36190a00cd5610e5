"""The file that a correction in the admin makes: JSON, with its header on the first line and a record on each other."""

from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO, NamedTuple, cast

import orjson

from formats.blocks import Tick, read_at
from formats.errors import FormatError
from formats.quoting import shortened
from intake.rules.fixing.editable_values import layout
from intake.rules.readers.problems import cleaned
from intake.rules.readers.records import LINE, Data, Header, Incoming, Incorrect, Problem, Record, RecordRange
from intake.rules.schema import Entity, Schema

OPENING = b'{"sluice-correction":1,'
MOST_BYTES = 20_000_000
DAMAGED = "This correction is not as Sluice wrote it. Correct the record again in the admin."
FIRST_LINE = 2


class Correction(NamedTuple):
    group: str
    profile: str
    file: int  # The one that has the rejected records.
    at: str  # So that the same correction, made again after a reversal, is not taken for a repeat.
    records: Mapping[int, Incoming]  # By their numbers in that file.


def written(correction: Correction) -> bytes:
    head = orjson.dumps(correction._asdict() | {"records": []}).removeprefix(b"{").removesuffix(b"]}")
    lines = [orjson.dumps({"number": number, **incoming}) for number, incoming in correction.records.items()]
    return OPENING + head + b"\n" + b",\n".join(lines) + b"\n]}\n"


def parsed(stream: BinaryIO) -> Correction:
    data = read_at(stream, 0, MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise FormatError(f"A correction may have at most {MOST_BYTES // 10**6} MB.")
    try:
        found = orjson.loads(data)
        records = {record["number"]: record for record in found["records"]}
        correction = Correction(found["group"], found["profile"], found["file"], found["at"], records)
    except (ValueError, KeyError, TypeError):
        raise FormatError(DAMAGED) from None
    numbers_fit = _are_numbers((correction.file, *records))
    names_fit = all(type(name) is str and name.isprintable() for name in correction[:2])
    if not (numbers_fit and names_fit and len(records) == len(found["records"])):
        raise FormatError(DAMAGED)
    return correction


def read_header(stream: BinaryIO) -> Header:
    correction = parsed(stream)
    return Header(correction.group, correction.profile, full=False, only_corrections=True)


def check(stream: BinaryIO, tick: Tick) -> None:
    """Do nothing, since `split` reads and checks the whole file."""


def split(stream: BinaryIO, size: int, tick: Tick) -> tuple[Header, list[RecordRange]]:
    count = len(parsed(stream).records)
    places = [{"line": FIRST_LINE + at, "start": at, "stop": min(at + size, count)} for at in range(0, count, size)]
    return read_header(stream), [RecordRange(place["stop"] - place["start"], place) for place in places]


def read(stream: BinaryIO, place: dict[str, Any], schema: Schema) -> list[Record]:
    correction = parsed(stream)
    records = list(correction.records.values())[place["start"] : place["stop"]]
    return [_record(dict(said), correction.file, schema, line) for line, said in enumerate(records, place["line"])]


def _record(said: Data, file: int, schema: Schema, line: int) -> Record:
    problems: list[Problem] = []
    number = said.pop("number")
    kept = {"fixes": [[file, number]]} | {name: said.pop(name) for name in ("fixes", "incorrect") if name in said}
    if not _are_origins(kept["fixes"]) or ("incorrect" in kept and not _is_identity(kept["incorrect"])):
        raise FormatError(DAMAGED, line)
    shape = layout(schema, said)
    data = _cleaned(shape, {"values": {}} | said, line, problems)
    del data[LINE]
    if maintenance := data.get("maintenance"):
        del maintenance[LINE]
        for event in maintenance.setdefault("plans", []):
            event["line"] = event.pop(LINE)
            event.setdefault("plan", "")
            if "details" in event:
                event["details"] = {name: text for name, text in event["details"].items() if text and name != LINE}
        for event in (maintenance, *maintenance["plans"]):
            for name in ("action", "start", "end", "effective"):
                event.setdefault(name, "")
            if not event["action"]:
                problems.append(Problem(line, "", "An action is missing. Choose one."))
    return Record(line, cast(Incoming, data | kept), problems)


def _are_origins(fixes: object) -> bool:
    return isinstance(fixes, list) and all(
        type(each) is list and len(each) == 2 and _are_numbers(each) for each in fixes
    )


def _is_identity(said: object) -> bool:
    names = Incorrect.__annotations__.keys()
    return isinstance(said, dict) and said.keys() == names and all(type(each) is str for each in said.values())


def _are_numbers(numbers: Iterable[object]) -> bool:
    return all(type(number) is int and 0 < number < 2**31 for number in numbers)


def _cleaned(entity: Entity, said: object, line: int, problems: list[Problem]) -> Data:
    if not isinstance(said, dict):
        raise FormatError(DAMAGED, line)
    data: Data = {LINE: line}
    for name, value in said.items():
        field, inner = entity.fields.get(name), entity.entities.get(name)
        if field and isinstance(value, str):
            data[name] = value.strip() and cleaned(field, value.strip(), line, problems)
        elif inner and inner.key and isinstance(value, list):
            data[name] = [_cleaned(inner, row, line, problems) for row in value]
        elif inner and not inner.key:
            data[name] = _cleaned(inner, value, line, problems)
        else:
            problems.append(Problem(line, "", f"The profile's schema has no place for {shortened(name)}."))
    return data
