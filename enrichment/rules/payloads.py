"""The mappings of one event type, checked and with their paths parsed."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from enrichment.rules.paths import Path

BUILT_IN = "BUILT-IN"


class DcrStatus:
    """The built-in DCR-STATUS: a DCR's externalInfo.DCRStatus, or else its state. It is used like a path."""

    text = "DCR-STATUS"

    def find(self, dcr: Any) -> list[Any]:
        if not isinstance(dcr, dict):
            return []
        external = dcr.get("externalInfo")
        status = external.get("DCRStatus") if isinstance(external, dict) else None
        if status is not None and (not isinstance(status, str) or status.strip()):
            return [status]
        return [dcr["state"]] if "state" in dcr else []


@dataclass(frozen=True, slots=True)
class Lookup:
    """Where a mapping of type 0, or a parameter, finds its value: one path into one input."""

    source: str  # The name of one of the inputs.
    path: Path | DcrStatus


@dataclass(frozen=True, slots=True)
class Selection:
    """Where a mapping of type 1 finds its value: a collection, then a filter on it, then a path to select."""

    source: str
    collection: Path
    filter: Path | None
    select: Path | None
    parameters: dict[str, Lookup]
    spreads: bool  # If `collection` matches one array, its elements are the collection.


def filters_a_list(path: Path) -> bool:
    return path.reads_a_list or path.text.strip().startswith(("$..", "$.*"))


@dataclass(frozen=True, slots=True)
class FieldMapping:
    field: str
    target: str
    type_filter: str
    multiple: str
    reads: Lookup | Selection


@dataclass(frozen=True)
class Payload:
    mappings: tuple[FieldMapping, ...]

    @cached_property
    def needs(self) -> frozenset[str]:
        """Which of "dcr", "main" and "tasks" are read for some type of main entity."""
        filtered = any(mapping.type_filter for mapping in self.mappings)
        return _sources(self.mappings) | ({"main"} if filtered else set())

    def needs_for(self, main_type: str) -> frozenset[str]:
        """Which inputs the mappings for this type of main entity read."""
        return _sources(mapping for mapping in self.mappings if main_type.startswith(mapping.type_filter))


def _sources(mappings: Iterable[FieldMapping]) -> frozenset[str]:
    sources = set()
    for mapping in mappings:
        sources.add(mapping.reads.source)
        if isinstance(mapping.reads, Selection):
            sources.update(lookup.source for lookup in mapping.reads.parameters.values())
    return frozenset(sources - {"event"})
