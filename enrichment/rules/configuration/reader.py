"""A stream's configuration: read once, and refused with all its mistakes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from enrichment.rules.configuration.address_reader import KEYS, Addresses, read_addresses
from enrichment.rules.configuration.objects import Attributes, ConfigurationError, JsonObject, kind, quoted
from enrichment.rules.configuration.payload_reader import read_payload
from enrichment.rules.documents import load_json
from enrichment.rules.errors import EventError
from enrichment.rules.events import DCR_TYPES, OTHER_SUBJECTS
from enrichment.rules.paths import Path
from enrichment.rules.payloads import Payload
from formats.errors import FormatError
from formats.spelling import lookalikes

__all__ = ["Configuration", "ConfigurationError", "Payload", "if_valid", "read_configuration", "with_addresses_of"]

LONGEST = 1_000_000
MOST_TYPES = 100


@dataclass(frozen=True)
class Configuration:
    addresses: Addresses
    main_entity_path: Path | None
    main_entity_types: tuple[str, ...]
    payloads: Mapping[str, Payload]
    notices: Sequence[str]

    @property
    def needs(self) -> set[str]:
        """Which of "dcr", "main" and "tasks" some mapping reads from Reltio."""
        return {need for payload in self.payloads.values() for need in payload.needs}

    @property
    def missing(self) -> list[str]:
        """The addresses that running it needs, and that it lacks."""
        needed = {"inputQueue", "output"}
        if self.needs:
            needed |= {"reltioUrl", "authUrl", "tenant"}
        if "tasks" in self.needs:
            needed.add("workflowUrl")
        return [key for key, address in zip(KEYS, self.addresses, strict=True) if key in needed and not address]

    def payload_for(self, event_type: str) -> Payload | None:
        """An event type's mappings, or None to skip the event. An unknown type with no mappings fails the event."""
        if event_type in self.payloads or event_type in DCR_TYPES or event_type.startswith(OTHER_SUBJECTS):
            return self.payloads.get(event_type)
        raise EventError(
            f"The type {event_type} has no mapping, and is not known as one of Reltio's. "
            "Give it a mapping and replay the event, or keep such events off the queue."
        )


@lru_cache(maxsize=32)
def read_configuration(text: str) -> Configuration:
    top = Attributes(_document(text), "", [])
    notices = top.tolerate_others(("statusMapping", *KEYS, "mainEntityPath", "mainEntityTypes"))
    configuration = Configuration(
        read_addresses(top), top.path("mainEntityPath"), _main_types(top), _payloads(top), notices
    )
    if top.mistakes:
        raise ConfigurationError(top.mistakes)
    return configuration


def if_valid(text: str) -> Configuration | None:
    """A deployed configuration, or None if an upgrade now refuses it. Its pages must still open, to repair it."""
    try:
        return read_configuration(text)
    except ConfigurationError:
        return None


def with_addresses_of(current: str, text: str) -> str:
    """An earlier version's text with the current addresses, so that restoring it does not redirect events."""
    document, addresses = _document(text), {key: value for key, value in _document(current).items() if key in KEYS}
    restored = {key: value for key, value in document.items() if key in addresses or key not in KEYS} | addresses
    return text if restored == document else json.dumps(restored, indent=2)


def _document(text: str) -> JsonObject:
    if len(text) > LONGEST:
        raise ConfigurationError([f"The configuration has more than {LONGEST:,} characters, the limit."])
    try:
        document = load_json(text, JsonObject)
    except FormatError as error:
        raise ConfigurationError([str(error)], error.line) from None
    if not isinstance(document, JsonObject):
        raise ConfigurationError([f"The configuration must be an object with a statusMapping, not {kind(document)}."])
    return document


def _main_types(top: Attributes) -> tuple[str, ...]:
    types = top.array("mainEntityTypes", MOST_TYPES)
    for position, each in enumerate(types, 1):
        if not (isinstance(each, str) and each and each.isprintable() and each == each.strip()):
            top.refuse(f'mainEntityTypes: item {position} must be a type, such as "configuration/entityTypes/HCP".')
    return tuple(types)


def _payloads(top: Attributes) -> dict[str, Payload]:
    payloads = {}
    for entry in top.objects("statusMapping", "statusMapping item", "reltioEventType", MOST_TYPES, required=True):
        event_type = entry.name("reltioEventType", required=True, longest=100)
        if event_type and event_type in payloads:
            entry.refuse("an earlier item has this reltioEventType. Join their mappings in one payloadDefinition.")
        elif meant := _mistyped(event_type):
            entry.refuse(f'reltioEventType {quoted(event_type)} is unknown. Did you mean "{meant}"?')
        elif event_type:
            entry.place = event_type
        entry.allow_only(("reltioEventType", "payloadDefinition"))
        payloads[event_type] = read_payload(entry)
    return payloads


def _mistyped(event_type: str) -> str:
    """The DCR event type that `event_type` nearly matches, if any. With a misspelled type, events would be skipped."""
    nearest = lookalikes(event_type, DCR_TYPES, alike=0.9)
    return nearest[0] if nearest and nearest[0] != event_type else ""
