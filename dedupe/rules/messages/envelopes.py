"""Reading a message's envelope: its type and its usr folder. docs/dedupe/messages.md describes them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

from dedupe.rules.messages.framing import HEADERS, TEXT, Frame, frame_of, salvage_frame
from dedupe.rules.values import CHECK, DELETE_UNIT, REMOVE, REQUIRED, USR, Envelope
from formats.errors import FormatError
from formats.rfh2 import Property, read_folder
from formats.spelling import lookalikes
from formats.values import CONTROL, Invalid, canonical_date
from formats.xml.language import either, quoted

LONGEST_VALUE = 255
MOST_USR_ELEMENTS = 1000
LONGEST_USR = 50_000

_TYPES = {name.lower(): name for name in (CHECK, REMOVE, DELETE_UNIT)}
_KNOWN = {name.lower(): name for name in USR}
_SETTINGS = ("BatchMode", "Rerun", "RerunFlag")
_BOOLEANS = {"": True, "true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def read_envelope(stream: BinaryIO, headers: Mapping[str, str]) -> Envelope:
    """Read and check a message's envelope. The broker's headers count only if the message has no folders."""
    frame = frame_of(stream)
    types, properties = _from_headers(headers) if frame.form == HEADERS else (_folder_types(frame), _folder_usr(frame))
    kind = _type(types, frame.form)
    usr = _usr(properties)
    texts = {name: value.text for name, value in usr.items()}
    if missing := [name for name in REQUIRED if not texts.get(name)]:
        where = "The message's headers have" if frame.form == HEADERS else "The <usr> folder has"
        raise FormatError(f"{where} no {either(missing)}. Every message needs {', '.join(REQUIRED)}.")
    batch_mode, day = _batch_mode(texts.get("BatchMode", "")), _business_day(texts.get("BusinessDay", ""))
    return Envelope(kind, texts, frame.form, batch_mode, day, _body(frame, usr))


def salvage_envelope(stream: BinaryIO, headers: Mapping[str, str]) -> Envelope:
    """A refused message's envelope. If that cannot be read whole: its type as sent, and its sound known elements."""
    with suppress(FormatError):
        return read_envelope(stream, headers)
    frame, types, properties = salvage_frame(stream), _header_types(headers), usr_of(headers)
    with suppress(FormatError):
        types = _folder_types(frame) or types
    with suppress(FormatError):
        properties = _folder_usr(frame) or properties
    sound = [value for value in properties if len(value.text) <= LONGEST_VALUE and value.text.isprintable()]
    usr = {name: value._replace(name=name) for value in sound if (name := _KNOWN.get(value.name.lower()))}
    texts = {name: value.text for name, value in usr.items()}
    form = TEXT if frame.form == HEADERS and not (types or usr) else frame.form
    return Envelope(types[0] if types else "", texts, form, True, "", _body(frame, usr))


def _body(frame: Frame, usr: Mapping[str, Property]) -> dict[str, Any]:
    return {
        "at": list(frame.body),
        "byte_order": frame.byte_order,
        "echo": [[name, value.data_type, value.nil] for name, value in usr.items()],  # PostgreSQL reorders a dict.
    }


def usr_of(headers: Mapping[str, str]) -> list[Property]:
    return [Property(_KNOWN[name.lower()], text.strip()) for name, text in headers.items() if name.lower() in _KNOWN]


def _from_headers(headers: Mapping[str, str]) -> tuple[list[str], list[Property]]:
    for name, text in headers.items():
        _refuse_misplaced_setting(name, text.strip())
    return _header_types(headers), usr_of(headers)


def _header_types(headers: Mapping[str, str]) -> list[str]:
    # A client may use the general header "type" for something else, so the more particular names come first.
    names = (
        [name for name in headers if name == "Type"]
        or [name for name in headers if name.lower() == "jmstype"]
        or [name for name in headers if name.lower() == "type"]
    )
    return [headers[name].strip() for name in names]


def _folder_types(frame: Frame) -> list[str]:
    return [value.text for value in _folder(frame, "mcd") if value.name.lower() == "type"]


def _folder_usr(frame: Frame) -> list[Property]:
    # One past the limit is enough to refuse it, and a long group's name is repeated in each of its values.
    return list(islice(_folder(frame, "usr"), MOST_USR_ELEMENTS + 1))


def _folder(frame: Frame, name: str) -> Iterator[Property]:
    """The values in every folder of that name."""
    start = re.compile(rf"<{name}[\s/>]", re.IGNORECASE)
    try:
        for line, text in frame.folders:
            if start.match(text):
                yield from read_folder(text, line)[1]
    except FormatError as error:
        error_line = error.line if frame.form == TEXT else None
        raise FormatError(f"The <{name}> folder cannot be read. {error.message}", error_line) from None


def _type(texts: Iterable[str], form: str) -> str:
    expected = either(_TYPES.values())
    given = {text.lower(): text for text in texts if text}
    if not given and form == HEADERS:
        raise FormatError(
            "The message has no type: it starts with neither an MQRFH2 header nor <mcd> and <usr> folders, "
            f"and has no Type header. Expected {expected}."
        )
    if not given:
        raise FormatError(f"The message has no <mcd> folder with a <Type>. Expected {expected}.")
    if len(given) > 1:
        raise FormatError("The message's Type is given twice, with different values. Keep one.")
    [(lowered, text)] = given.items()
    if lowered not in _TYPES:
        raise FormatError(f"The message's Type is {_shown(text)}, which is unknown. Expected {expected}.")
    return _TYPES[lowered]


def _usr(properties: list[Property]) -> dict[str, Property]:
    length = sum(len(value.name + value.text + value.data_type) for value in properties)
    if len(properties) > MOST_USR_ELEMENTS or length > LONGEST_USR:
        raise FormatError(f"<usr> is past the limit of {MOST_USR_ELEMENTS:,} elements or {LONGEST_USR:,} characters.")
    usr: dict[str, Property] = {}
    for value in properties:
        name = _KNOWN.get(value.name.lower(), value.name)
        first = usr.setdefault(name, value)
        if name not in USR:
            _refuse_misplaced_setting(name, value.text)
            continue
        if first.text != value.text:
            raise FormatError(f"{name} is given twice, with different values. Keep one.")
        if len(value.text) > LONGEST_VALUE:
            raise FormatError(f"{name} has more than the limit of {LONGEST_VALUE} characters. Shorten it.")
        if not value.text.isprintable() and (CONTROL.search(value.text) or len(value.text.splitlines()) > 1):
            raise FormatError(f"{name} has a line break or another control character. Remove it.")
    return usr


def _refuse_misplaced_setting(name: str, text: str) -> None:
    """Refuse a usr element that looks like a misspelled BatchMode or a rerun flag. Other unknown ones are harmless."""
    if name.lower() in _KNOWN or not text:
        return
    meant = {found for part in (name, *name.split(".")) for found in lookalikes(part, _SETTINGS)}
    if "BatchMode" in meant:
        raise FormatError(f"{_shown(name)} nearly matches BatchMode, and would not be read. Correct its name.")
    if meant and _BOOLEANS.get(text.lower(), True):
        raise FormatError(f'{_shown(name)} does not mark a rerun. Put <status code="rerun"/> in the body instead.')


def _batch_mode(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise FormatError(f"BatchMode cannot be {_shown(text)}. Expected true or false.")
    return _BOOLEANS[text.lower()]


def _business_day(text: str) -> str:
    try:
        return canonical_date(text)
    except Invalid:
        return ""


def _shown(text: str) -> str:
    return CONTROL.sub("\ufffd", quoted(text))
