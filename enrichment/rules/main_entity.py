"""Which entity or relation a change request is about, and what the request itself says of it."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from enrichment.rules.errors import EventError
from enrichment.rules.paths import Path, PathError

Document = dict[str, Any]

_URI = re.compile(r"(\w+)/[\w-]{1,128}", re.ASCII)
_CREATIONS = ("CREATE_ENTITY", "CREATE_RELATION")
_DELETIONS = ("DELETE_ENTITY", "DELETE_RELATION")


def checked_uri(uri: object, *kinds: str) -> str:
    """Check that a URI is of one of these kinds, and cannot lead outside the base URL that it is added to."""
    if isinstance(uri, str) and (match := _URI.fullmatch(uri)) and match[1] in kinds:
        return uri
    forms = " or ".join(f"{kind}/ID" for kind in kinds)
    shown = f"{uri!a:.80}" if isinstance(uri, str) else "A value that is not text"
    raise EventError(f"{shown} is not a URI of the form {forms}, with an ID of up to 128 letters, digits, - and _.")


def main_uri(dcr: Document, path: Path | None, order: Sequence[str], type_of: Callable[[str], str]) -> str:
    """The URI that `path` names, else the only one that the DCR changes, else the first in the `order` of types."""
    if path is not None and (named := _named(dcr, path)):
        return named
    changed = [checked_uri(uri, "entities", "relations") for uri in _part(dcr, "changes")]
    if not changed:
        raise EventError("The DCR has no changes, so it has no main entity. Name one with mainEntityPath.")
    return changed[0] if len(changed) == 1 else _first_by_type(changed, order, type_of)


def stated_type(dcr: Document, uri: str) -> str:
    """An object's type as the DCR states it, or "" if the DCR does not."""
    for source in (_part(_part(dcr, "objectsInfo"), uri), _new_value(dcr, uri) or {}):
        if isinstance(stated := source.get("type"), str) and stated:
            return stated
    return ""


def as_created(dcr: Document, uri: str) -> Document | None:
    """The object as the DCR creates it, or None if it does not."""
    if (new := _new_value(dcr, uri)) is None:
        return None
    stated = stated_type(dcr, uri)
    return new | {"uri": uri} | ({"type": stated} if stated else {})


def as_deleted(dcr: Document, uri: str) -> Document | None:
    """What the DCR still says of an object that it has deleted, or None if it has not."""
    if dcr.get("state") != "APPLIED" or (change := _change(dcr, uri, _DELETIONS)) is None:
        return None
    stated = stated_type(dcr, uri)
    return _part(change, "oldValue") | {"uri": uri} | ({"type": stated} if stated else {})


def _named(dcr: Document, path: Path) -> str:
    try:
        named = {checked_uri(match, "entities", "relations") for match in path.find(dcr) if match not in (None, "")}
    except (EventError, PathError) as error:
        raise EventError(f"mainEntityPath {path.text}: {error}") from None
    if len(named) > 1:
        raise EventError(
            f"mainEntityPath {path.text} matches several objects: {_listed(sorted(named))}. Narrow it to one."
        )
    return named.pop() if named else ""


def _first_by_type(changed: list[str], order: Sequence[str], type_of: Callable[[str], str]) -> str:
    types = {uri: type_of(uri) for uri in changed} if order else {}
    for prefix in order:
        first = [uri for uri in changed if types[uri].startswith(prefix)]
        if len(first) == 1:
            return first[0]
        if first:
            raise EventError(
                f"The main entity is a tie between {_listed(first)}, each of type {prefix}. "
                "Name one with mainEntityPath."
            )
    raise EventError(
        f"The main entity is a tie between {_listed(changed)}, and mainEntityTypes lists the type of none. "
        "List one there, or name the entity with mainEntityPath."
    )


def _new_value(dcr: Document, uri: str) -> Document | None:
    if (change := _change(dcr, uri, _CREATIONS)) is None:
        return None
    if not isinstance(new := change.get("newValue"), dict):
        raise EventError(f"The DCR creates {uri}, but that change has no object as its newValue.")
    return new


def _change(dcr: Document, uri: str, types: tuple[str, ...]) -> Document | None:
    changes = _part(dcr, "changes").get(uri)
    for change in changes if isinstance(changes, list) else ():
        if isinstance(change, dict) and str(change.get("type")).startswith(types):
            return change
    return None


def _part(document: Document, key: str) -> Document:
    return part if isinstance(part := document.get(key), dict) else {}


def _listed(uris: list[str]) -> str:
    return ", ".join(uris[:5]) + (f" and {len(uris) - 5} more" if len(uris) > 5 else "")
