"""A sender's own values, such as the names of plans, as ours.

Translations become part of a field's `clean`, so they hold wherever any reader turns text into that field's value.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from formats.quoting import quoted
from formats.values import DataType, Invalid
from intake.rules.definitions.constraints import Clean, Unlisted, ValidValues
from intake.rules.members.lines import WAIVED, NoPlan, is_waiver_in_words, line_named
from intake.rules.readers.problems import MAX_KEPT
from intake.rules.schema import IDS, Entity, Field, Meaning, Schema

REJECT = ""  # In place of our value: records with the sender's value are rejected, and nobody is asked again.
MOST_TRANSLATIONS = 800  # They stand in one form, and Django refuses one with more than 1,000 fields.
PERSONAL = (*IDS, Meaning.FIRST_NAME, Meaning.MIDDLE_NAME, Meaning.LAST_NAME)
UNKNOWN_PLAN = "is not a plan that the profile knows. Correct it, or add it to the profile's translations."

Translations = Mapping[str, Mapping[str, str]]  # By field path, our value for each of the sender's.


class Answer(NamedTuple):
    path: str
    theirs: str
    ours: str | None  # Or REJECT, or None to forget the translation.


def key_of(text: str) -> str:
    """What values are compared by: neither letter case nor the number of spaces counts."""
    return " ".join(normalize("NFC", text).casefold().split())


def is_translatable(field: Field) -> bool:
    """Translations are shown unmasked, so they are for codes and not for what tells who a person is."""
    is_code = field.type is DataType.TEXT or bool(field.valid_values)
    return is_code and not field.sensitive and field.meaning not in PERSONAL


def translated(schema: Schema, translations: Translations) -> Schema:
    if not translations:
        return schema
    return _translated(schema, tuple((path, tuple(pairs.items())) for path, pairs in translations.items()))


@lru_cache(maxsize=16)
def _translated(schema: Schema, translations: tuple[tuple[str, tuple[tuple[str, str], ...]], ...]) -> Schema:
    by_path = dict(translations)

    def rebuilt(entity: Entity) -> Entity:
        fields = {
            name: replace(field, clean=_translating(field, dict(by_path[field.path])))
            for name, field in entity.fields.items()
            if field.path in by_path
        }
        inner = {name: rebuilt(each) for name, each in entity.entities.items()}
        return replace(entity, fields={**entity.fields, **fields}, entities=inner)

    return replace(schema, root=rebuilt(schema.root))


def _translating(field: Field, pairs: Mapping[str, str]) -> Clean:
    own = {key_of(ours): ours for ours in pairs.values() if ours and not _waives(field, ours)}
    known = own | {key_of(theirs): ours for theirs, ours in pairs.items() if not _is_listed(field, theirs)}
    # A sender who has own names for plans would else start coverage under a new one, which no claim would match.
    is_closed = field.meaning is Meaning.PLAN_CODE and not field.valid_values and bool(own)

    def clean(text: str, warnings: list[str]) -> str:
        ours = known.get(key_of(text))
        if ours == REJECT:
            raise Invalid("is one that the profile's translations reject. Correct it, or translate it.")
        if ours and _waives(field, ours):
            raise NoPlan("is translated as no plan. Leave the plan and its dates empty, or end the old plan.")
        if ours is None and is_closed and not is_waiver_in_words(text):
            line, _, plan = key_of(text).partition(" ")  # Sluice itself makes such a code as DEN PPO.
            if not (len(line) <= 3 and line_named(line) and plan in own):
                raise Unlisted(UNKNOWN_PLAN)
        return field.clean(ours or text, warnings)

    return clean


def _waives(field: Field, ours: str) -> bool:
    return field.meaning is Meaning.PLAN_CODE and is_waiver_in_words(ours) and not _is_listed(field, ours)


def _is_listed(field: Field, text: str) -> bool:
    return any(key_of(text) in each.spellings for each in field.constraints if isinstance(each, ValidValues))


def with_answers(schema: Schema, translations: Translations, answers: Iterable[Answer]) -> dict[str, dict[str, str]]:
    """The translations after these answers, with our values spelled as members have them. Raises Invalid."""
    result = {path: dict(pairs) for path, pairs in translations.items()}
    for path, typed, ours in answers:
        theirs = " ".join(typed.split())
        result[path] = {old: new for old, new in result.get(path, {}).items() if key_of(old) != key_of(theirs)}
        if ours is not None:
            result[path][theirs] = _checked(schema.fields.get(path), theirs, ours.strip())
    for pairs in result.values():
        _refuse_chains(pairs)
    if sum(map(len, result.values())) > MOST_TRANSLATIONS:
        raise Invalid(f"A profile may have {MOST_TRANSLATIONS} translations. Remove those that are no longer sent.")
    return {path: dict(sorted(pairs.items())) for path, pairs in sorted(result.items()) if pairs}


def _checked(field: Field | None, theirs: str, ours: str) -> str:
    if field is None or not is_translatable(field):
        raise Invalid("Only a field of codes or text can be translated, and no id, name or sensitive field.")
    if not (theirs and theirs.isprintable() and len(theirs) <= MAX_KEPT):
        raise Invalid(f"{field.display}: the sender's value must be 1 to {MAX_KEPT} printable characters.")
    if _is_listed(field, theirs):
        raise Invalid(
            f"{field.display}: {quoted(theirs)} is a valid value or an alias of one, so it keeps its meaning."
        )
    if _waives(field, ours):
        return WAIVED
    try:
        return ours and field.clean(ours, [])
    except Invalid as error:
        raise Invalid(f"{field.display}: {quoted(ours)} {error}") from None


def _refuse_chains(pairs: Mapping[str, str]) -> None:
    """A corrected record has our values and is read again, so each of ours must stay as it is."""
    known = {key_of(theirs): ours for theirs, ours in pairs.items()}
    for theirs, ours in pairs.items():
        if ours and key_of(known.get(key_of(ours), ours)) != key_of(ours):
            raise Invalid(f"{quoted(ours)} is our value for {quoted(theirs)}, so it cannot also stand for another.")
