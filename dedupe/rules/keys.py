"""An item as its namespace sees it: its values by type, and the hashes that find it again."""

import re
from collections.abc import Iterable
from datetime import time
from hashlib import blake2b
from typing import NamedTuple

from dedupe.rules.key_types import FOLDERS, PARSERS, KeyType, folded
from dedupe.rules.marks import Marking
from dedupe.rules.values import Prepared, Values
from formats.errors import FormatError
from formats.spelling import letters, lookalikes
from formats.values import Invalid
from formats.xml.language import quoted

_NUMBERED = re.compile(r"[^\D0]")  # Zeros alone are what a clerk types for no number.


class Field(NamedTuple):
    name: str
    type: KeyType
    primary: bool
    secondary: bool
    removal: bool
    sensitive: bool
    excluded: frozenset[str]
    within_days: int | None = None  # How far apart two dates may be and still agree.
    cents: bool = False  # Whether it counts cents, and so is shown as money.
    unless_numbered: str = ""  # A primary key. If that has a number in it, this date is not compared.

    @property
    def decides(self) -> bool:
        """Whether its value can change what an item repeats, or which item is removed."""
        return self.primary or self.secondary or self.removal or bool(self.excluded)


class _Key:
    """The primary key or the removal key. Its hash does not depend on the order or letter case of the fields."""

    def __init__(self, role: bytes, fields: Iterable[Field], excluding: Iterable[Field]) -> None:
        ordered = sorted(fields, key=lambda field: field.name.casefold())
        excluding = [field for field in excluding if field.excluded]
        self._role = role
        self._exclusions = [(field.name, field.excluded) for field in excluding]
        self._folders = {
            field.name: (FOLDERS[field.type], field in ordered)
            for field in (*ordered, *excluding)
            if field.type in FOLDERS
        }
        self.names = [field.name for field in ordered]
        self.identity = (
            tuple((field.name.casefold(), field.type) for field in ordered),
            frozenset((field.name.casefold(), field.type, field.excluded) for field in excluding),
        )

    def values(self, values: Values) -> tuple[str, ...]:
        """An item's values for this key. They are empty if the item has none, or an excluded or unreadable one."""
        if self._folders:
            values = dict(values)
            for name, (fold, is_key) in self._folders.items():
                if name in values:
                    values[name] = fold(values[name])
                    if is_key and not values[name]:
                        return ()
        for name, excluded in self._exclusions:
            if values.get(name, "") in excluded:
                return ()
        found = tuple([values.get(name, "") for name in self.names])
        return found if any(found) else ()

    def hash(self, values: Values, generation: int) -> int | None:
        if not (found := self.values(values)):
            return None
        data = b"%s%d:%s" % (self._role, generation, b"\xff".join(map(str.encode, found)))  # UTF-8 never has 0xFF.
        return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


class Rules:
    """The rules of one version of a namespace: its fields, their types, and the keys that items are compared by."""

    def __init__(
        self,
        name: str,
        item_id: str,
        review: bool,
        retention_days: int | None,
        fields: Iterable[Field],
        *,
        business_days: int | None,
        parts_minutes: int,
        cut_off: time | None,
        second_person: bool,
    ) -> None:
        self.name, self.item_id, self.review, self.retention_days = name, item_id, review, retention_days
        self.business_days, self.parts_minutes = business_days, parts_minutes
        self.cut_off, self.second_person = cut_off, second_person
        self.fields = {field.name: field for field in fields}
        every = sorted(self.fields.values())
        removal = [field for field in every if field.removal]
        # Dates that agree without being equal have no common hash, so they are compared among the candidates.
        self.near_dates = [field for field in every if field.within_days]
        self._primary = _Key(b"primary", [field for field in every if field.primary and not field.within_days], every)
        # An item that is excluded from checking can still be removed, or lifting the exclusion would bring it back.
        self._removal = _Key(b"removal", removal, removal)
        self.keying = (self._primary.identity, self._removal.identity)
        self.secondary = [field for field in every if field.secondary and not field.within_days]
        clearing = [each for each in self.near_dates + self.secondary if not each.unless_numbered]
        markings = (Marking(each.name, each.type, each.within_days or 0) for each in clearing)
        self.marking = next(markings, Marking("", KeyType.TEXT, 0))  # With no such field, no item has a mark.
        self._spellings = {field.name.casefold(): field.name for field in every}
        self._deciding = tuple(field.name for field in every if field.decides)
        self._check_steps = [
            (field.name, PARSERS[field.type], field.primary or field.removal or field.name == item_id)
            for field in every
        ]
        self._removal_steps = [(field.name, PARSERS[field.type], True) for field in removal]

    def prepare(self, raw: dict[str, str], generation: int, *, removal_only: bool = False) -> Prepared:
        if removal_only and not self._removal_steps:
            raise FormatError(f'{self.name} has no removal key, so it takes no dupRemove. Give a field key="removal".')
        unlisted = [name for name in raw.keys() - self.fields.keys() if name.casefold() not in self._spellings]
        raw = self.respelled(raw)
        for name in sorted(unlisted):
            self._refuse_lookalike(name, raw)
        values = {}
        for name, parse, required in self._removal_steps if removal_only else self._check_steps:
            text = raw.get(name)
            if text is None:
                if required:
                    raise FormatError(f'An item has no field {name}. Add <field name="{name}">, even if it is empty.')
            elif text := text.strip():
                try:
                    values[name] = parse(text)
                except Invalid as error:
                    raise FormatError(f"The value of {name} {error}") from None
        key = None if removal_only else self._primary.hash(values, generation)
        removal_key = self._removal.hash(values, generation)
        return Prepared(values.get(self.item_id, ""), values, key, removal_key, self.marking.mark(values))

    def prepare_text(self, raw: dict[str, str], generation: int) -> Prepared:
        """`prepare` for a built-in namespace, whose fields are all text that the owning app has already checked."""
        values = {name: text.strip() for name, text in raw.items() if text}
        return Prepared(values[self.item_id], values, self._primary.hash(values, generation), None, None)

    def retyped(self, stored: Values) -> Values:
        """Convert stored values to this version's field names and types. A value that does not fit stays as it is."""
        stored = self.respelled(stored)
        values = {}
        for name, parse, _ in self._check_steps:
            if text := stored.get(name):
                try:
                    values[name] = parse(text)
                except Invalid:
                    values[name] = text
        return values

    def rekey(self, values: Values, generation: int) -> tuple[int | None, int | None]:
        """A stored item's key and removal key."""
        values = self.retyped(values)
        return self._primary.hash(values, generation), self._removal.hash(values, generation)

    def primary_values(self, retyped: Values) -> tuple[str, ...]:
        """The values of an item's primary keys. They are empty for an item that can match nothing."""
        return self._primary.values(retyped)

    def secondary_values(self, retyped: Values) -> Values:
        """The secondary keys that must be equal, as compared. An unreadable one clears nothing, so it is left out."""
        return {
            field.name: value for field in self.secondary if (value := folded(field.type, retyped.get(field.name, "")))
        }

    def date_values(self, retyped: Values) -> tuple[str, ...]:
        """An item's values for `near_dates`. One that is not to be compared is empty, so it clears nothing."""
        return tuple(
            "" if _NUMBERED.search(retyped.get(field.unless_numbered, "")) else retyped.get(field.name, "")
            for field in self.near_dates
        )

    def key_values(self, values: Values) -> tuple[str, ...]:
        """All that decides what an item repeats: its primary keys, then its secondary keys."""
        retyped = self.retyped(values)
        others = (folded(field.type, retyped.get(field.name, "")) for field in self.secondary + self.near_dates)
        return *self._primary.values(retyped), *others

    def removal_values(self, values: Values) -> tuple[str, ...]:
        """The values of an item's removal keys. They are empty for an item that has none."""
        return self._removal.values(self.retyped(values))

    def _refuse_lookalike(self, name: str, raw: dict[str, str]) -> None:
        """Refuse an unlisted field that may be a misspelled key. ACCOUNT2 beside a filled ACCOUNT is harmless."""
        for key in lookalikes(name, self._deciding):
            if not raw.get(key, "").strip() or letters(name) == letters(key):
                raise FormatError(
                    f"The field {quoted(name)} nearly matches the key {key}, and would not be compared."
                    f" Correct its name or, if it is another field, list it in {self.name}."
                )

    def respelled(self, raw: dict[str, str]) -> dict[str, str]:
        if raw.keys() <= self.fields.keys():
            return raw
        return {self._spellings.get(name.casefold(), ""): text for name, text in raw.items()}
