"""Reads the <WriteBack> of a field in a File or Record definition."""

import re
from collections.abc import Mapping

from formats.spelling import lookalikes
from formats.values import DataType
from formats.xml.language import DefinitionReader, Element, either, quoted
from intake.rules.definitions.constraint_reader import NUMERIC
from intake.rules.definitions.field_reader import ReadField
from intake.rules.schema import Field, WriteBack

# Each language's functions, and the data types that can hold their results.
FUNCTIONS: dict[str, dict[str, tuple[DataType, ...]]] = {
    "FileDefinition": {"Count": (DataType.INTEGER,), "Sum": NUMERIC},
    "RecordDefinition": {
        "Copy": tuple(DataType),
        "ChangedFields": (DataType.TEXT,),
        "WarningCount": (DataType.INTEGER,),
    },
}
COUNTABLE = ("records", "accepted", "added", "changed", "unchanged", "rejected")
PATH = re.compile(r"Member(?:/[^/\s]+)+/Fields/[^/\s]+")


def read_write_back(
    reading: DefinitionReader, read: ReadField, sources: Mapping[str, Field] | None
) -> WriteBack | None:
    """Read the field's <WriteBack>, if it has one. If `sources` is given, a path must name one of those fields."""
    element = read.parts.get("WriteBack")
    if element is None:
        return None
    functions = FUNCTIONS[str(reading.root.tag)]
    argument = reading.text(element, ["FUNCTION"])
    function = reading.keyword(element, "FUNCTION", element.get("FUNCTION", ""), functions)
    if function is None:
        return None
    target = read.field.type if read.typed else None
    if target and target not in functions[function]:
        reading.note(element, f"{function} does not fit the DataType {target}. Expected {either(functions[function])}.")
        target = None
    if function == "Count":
        argument = reading.keyword(element, "What to count", argument, COUNTABLE) or ""
    elif function not in ("Sum", "Copy"):
        if argument:
            reading.note(element, f"{function} holds the text {quoted(argument)}. Expected none.")
    elif not PATH.fullmatch(argument):
        reading.note(element, f"{function} holds {quoted(argument)}. Expected a path such as Member/Person/Fields/Age.")
    elif sources is not None:
        _check_source(reading, element, WriteBack(function, argument), target, sources)
    return WriteBack(function, argument)


def _check_source(
    reading: DefinitionReader,
    element: Element,
    write_back: WriteBack,
    target: DataType | None,
    sources: Mapping[str, Field],
) -> None:
    function, path = write_back.function, write_back.argument
    if path not in sources:
        nearest = lookalikes(path, tuple(sources), alike=0)[0]
        reading.note(element, f"The record schema has no field {quoted(path)}. Expected a path such as {nearest}.")
        return
    source = sources[path].type
    if function == "Sum" and source not in NUMERIC:
        reading.note(element, f"Sum cannot add up {path}, which is {source}. Expected {either(NUMERIC)}.")
    elif target and not _holds(target, source):
        reading.note(element, f"The DataType {target} cannot hold the {function} of {path}. Expected {source}.")


def _holds(target: DataType, source: DataType) -> bool:
    widens = source in NUMERIC and target in NUMERIC and (target is DataType.DECIMAL or source is DataType.INTEGER)
    return widens or target in (source, DataType.TEXT)
