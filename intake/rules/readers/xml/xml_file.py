"""Enrollment files in XML: the header, and where the records are. docs/intake/file-formats.md describes the layout."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from lxml import etree

from formats.blocks import Tick, no_tick
from formats.errors import FormatError
from formats.xml import checking
from formats.xml.scanning import MAX_LINES, Scanner, Span, Tag, attributes_of, local_name, text_of
from intake.rules.readers.records import MAX_RANGE_BYTES, Header, Record, RecordRange, Stated
from intake.rules.readers.unread import DATA_ATTRIBUTES
from intake.rules.readers.xml.shapes import read_records
from intake.rules.schema import Schema

MAX_HEADER_ELEMENTS = 1000

_SETTINGS = {
    name.lower(): name
    for name in ("pathToMemberId", "pathToRecordGroupId", "groupCustomerNumber", "profileName", "independent")
}
_DATA = {"testfile", "testrecord", "groupmemberintakerecord", "member", "fields"}
_MISPLACED = "This element holds data but is outside <testFile>. Move or remove it."
_YES_OR_NO = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}


def read_header(stream: BinaryIO) -> Header:
    outline = _Outline(stream, no_tick)
    next(outline.records(), None)
    return outline.header()


def check(stream: BinaryIO, tick: Tick) -> None:
    root = Scanner(stream, no_tick).root()  # It refuses a DTD with its line, before libxml2 sees it.
    checking.check(stream, root.raw_name, tick)


def split(stream: BinaryIO, size: int, tick: Tick) -> tuple[Header, list[RecordRange]]:
    outline = _Outline(stream, tick)
    scanner, window = outline.scanner, outline.scanner.window
    ranges: list[RecordRange] = []
    first, count, had_fields = None, 0, False
    for tag in outline.records():
        scanner.skip(tag)
        if (
            first is None
            or count == size
            or window.line - first.line > MAX_LINES
            or window.offset - first.offset > MAX_RANGE_BYTES
            or had_fields != outline.has_fields
        ):
            first, count, had_fields = tag, 0, outline.has_fields
        else:
            ranges.pop()
        count += 1 + scanner.skip_run(tag, size - count - 1)
        ranges.append(RecordRange(count, scanner.span(first)._asdict()))
    return outline.header(), ranges


def read(stream: BinaryIO, place: dict[str, Any], schema: Schema) -> Iterator[Record]:
    span = Span(**place)
    return read_records(text_of(stream, span), span.line, span.prefixes, schema)


class _Outline:
    """One walk through all that is outside the records."""

    def __init__(self, stream: BinaryIO, tick: Tick) -> None:
        self.scanner = Scanner(stream, tick)
        self.has_fields = False
        self._settings: dict[str, Stated] = {}
        self._values: dict[str, Stated] = {}
        self._unread: list[str] = []

    def records(self) -> Iterator[Tag]:
        """Yield each record's start tag. The caller must skip the record in the scanner."""
        root = self.scanner.root()
        if root.name != "dataintakescenario":
            raise FormatError("This XML is not an enrollment file, whose root is <dataIntakeScenario>.", root.line)
        self._read_attributes(root)
        has_file = False
        for number, tag in enumerate(self.scanner.children(root)):
            if number > MAX_HEADER_ELEMENTS:
                raise FormatError(f"The header has more than the limit of {MAX_HEADER_ELEMENTS:,} elements.", tag.line)
            if tag.name != "testfile":
                self._read_setting(tag, late=has_file)
            elif has_file:
                raise FormatError("There is a second <testFile>. Put all records in one.", tag.line)
            else:
                has_file = True
                self._read_attributes(tag)
                yield from self._records_of(tag)
        self.scanner.finish()
        if not has_file:
            raise FormatError("There is no <testFile>, which holds the records.", root.line)

    def header(self) -> Header:
        stated = {name: value for name, value in self._settings.items() if value.text}
        texts = {name: value.text for name, value in stated.items()}
        independent = stated.get("independent")
        if independent and independent.text.lower() not in _YES_OR_NO:
            raise FormatError("<independent> must be Yes, No, Y or N.", independent.line)
        return Header(
            group=texts.get("groupCustomerNumber"),
            profile=texts.get("profileName"),
            independent=_YES_OR_NO[independent.text.lower()] if independent else None,
            member_id_path=stated.get("pathToMemberId"),
            family_path=stated.get("pathToRecordGroupId"),
            values=self._values,
            unread=self._unread,
        )

    def _records_of(self, test_file: Tag) -> Iterator[Tag]:
        for tag in self.scanner.children(test_file):
            if tag.name == "testrecord":
                yield tag
            elif tag.name == "fields" and not self.has_fields:
                self.has_fields = True
                self._read_fields(tag)
            else:
                raise FormatError(
                    "<testFile> may hold one <fields>, and each member in a <testRecord>. Move or remove this element.",
                    tag.line,
                )

    def _read_attributes(self, tag: Tag) -> None:
        """Read the attributes of the root or of <testFile>, any of which may give a setting."""
        for key, text in self.scanner.attributes(tag).items():
            if name := _SETTINGS.get(key.lower()):
                self._set(name, Stated(text.strip(), tag.line))
            else:
                self._unread.append(key)

    def _set(self, name: str, stated: Stated) -> None:
        if name in self._settings:
            raise FormatError(f"<{name}> is given twice. Keep one.", stated.line)
        self._settings[name] = stated

    def _read_setting(self, tag: Tag, late: bool) -> None:
        name = _SETTINGS.get(tag.name)
        if name is None:
            if tag.name in _DATA:
                raise FormatError(_MISPLACED, tag.line)
            self._read_unknown(self.scanner.parse(tag), tag.line)
        elif late and name not in self._settings:  # A file is queued by what its start says.
            raise FormatError(f"<{name}> must come before <testFile>.", tag.line)
        else:
            self._set(name, self._stated(self.scanner.parse(tag), tag.line))

    def _read_unknown(self, element: etree._Element, line: int) -> None:
        for inner in element.iter():
            if local_name(inner).lower() in _DATA:
                raise FormatError(_MISPLACED, line)
            self._unread += [local_name(inner), *attributes_of(inner)]

    def _stated(self, element: etree._Element, line: int) -> Stated:
        """The value of a header element: its text, or else its attribute `value`."""
        if len(element):
            raise FormatError("This element of the header may hold only text.", line)
        attributes = {key.lower(): text.strip() for key, text in attributes_of(element).items()}
        text = (element.text or "").strip() or attributes.pop("value", "")
        self._unread += [key for key in attributes if key not in DATA_ATTRIBUTES]
        return Stated(text, line)

    def _read_fields(self, tag: Tag) -> None:
        fields = self.scanner.parse(tag)
        self._unread += attributes_of(fields)
        expected = '<fields> may hold only elements such as <field NAME="ExpectedRecordCount">9</field>.'
        if any(text and text.strip() for text in (fields.text, *(field.tail for field in fields))):
            raise FormatError(expected, tag.line)
        for field in fields:
            line = tag.line + (field.sourceline or 1) - 1
            name = next((value.strip() for key, value in field.items() if key.upper() == "NAME"), "")
            if local_name(field).lower() != "field" or not name:
                raise FormatError(expected, line)
            if name in self._values:
                raise FormatError(f"This field was already given on line {self._values[name].line}. Keep one.", line)
            self._values[name] = self._stated(field, line)
