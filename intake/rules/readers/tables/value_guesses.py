"""What a spreadsheet's columns probably are, by their first values as well as their headings. Staff confirm it."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from formats.tables.reader import folded
from formats.values import DataType
from intake.rules.definitions.constraints import accepted
from intake.rules.members.ids import canonical_id, is_placeholder
from intake.rules.members.lines import CODES, is_tier, is_waiver, is_yes, line_in
from intake.rules.readers.tables.column_guesses import guesses, words_of
from intake.rules.readers.tables.column_uses import FULL_NAME, YES_OR_NO, Use, is_possible, split_name
from intake.rules.schema import Field, Meaning, Schema

Match = Field | Use

NAME_WORDS = {"name", "fullname", "employee", "member", "participant", "dependent", "insured"}
OWN_ID_WORDS = {"participant", "dependent", "dep", "member", "person", "individual"}
FAMILY_ID_WORDS = {"employee", "subscriber", "primary", "policyholder"}
OTHER_WORDS = {"spouse", "beneficiary", "employer", "zip", "postal", "routing", "account", "phone"}
NINE_DIGITS = re.compile(r"[0-9]{9}")


def is_yes_or_no(values: Sequence[str]) -> bool:
    return any(values) and all(is_yes(text) or is_waiver(text) or text in ("0", "1") for text in values if text)


def guessed(
    schema: Schema,
    headings: Sequence[str],
    values: Sequence[Sequence[str]],
    known: Sequence[Match | None],
    settled: Collection[int],
) -> dict[int, Match]:
    """Guesses by column. One may overrule what a heading says, but not in a column that staff have `settled`."""
    unknown = ["" if place in settled or known[place] else heading for place, heading in enumerate(headings)]
    names = [place for place, heading in enumerate(unknown) if _has_whole_names(heading, values[place])]
    lacks_names = schema.by_meaning.get(Meaning.LAST_NAME) not in known and Use(FULL_NAME) not in known
    # In a census with Employee Name and Dependent Name, neither is every row's own.
    whole_name = names if len(names) == 1 and lacks_names and is_possible(schema, Use(FULL_NAME)) else []
    unknown = ["" if place in names else heading for place, heading in enumerate(unknown)]
    by_heading = guesses(unknown, [each if isinstance(each, Field) else None for each in known], schema)
    found: dict[int, Match] = {place: each for place, each in enumerate(known) if each}
    found |= {place: field for place, field in by_heading.items() if _may_hold(field, values[place])}
    found |= dict.fromkeys(whole_name, Use(FULL_NAME))
    open_places = [place for place, heading in enumerate(headings) if heading and place not in settled]
    for place in open_places:
        if match := _by_values(schema, headings[place], values[place], found.get(place), found.values()):
            found[place] = match
    _Ids(schema, headings, values, found).sort_out(open_places)
    return {place: match for place, match in found.items() if match != known[place]}


def _has_whole_names(heading: str, values: Sequence[str]) -> bool:
    texts = list(filter(None, values))
    split = [text for text in texts if split_name(text, False)]
    return 2 * len(split) > len(texts) and not NAME_WORDS.isdisjoint(words_of(heading))


def _may_hold(field: Field, values: Sequence[str]) -> bool:
    needs_digits = field.type is DataType.DATE or field.type.is_numeric
    return not (needs_digits and any(values)) or any(map(str.isdigit, "".join(values)))


def _by_values(
    schema: Schema, heading: str, values: Sequence[str], match: Match | None, taken: Collection[Match]
) -> Match | None:
    texts = set(values) - {""}
    if not texts or isinstance(match, Field):
        return None
    line = match.line if match else line_in(heading)
    if line and schema.coverage and (match is None or match.part == Meaning.PLAN_CODE):
        is_only = list(taken).count(Use(Meaning.PLAN_CODE, line)) == bool(match)
        if is_only and is_yes_or_no(values) and any(is_yes(text) or text == "1" for text in texts):
            return Use(YES_OR_NO, line, CODES[line])
        if any(map(is_tier, texts)) and all(is_tier(text) or is_waiver(text) for text in texts):
            return None if Use(Meaning.TIER, line) in taken else Use(Meaning.TIER, line)
    if match or is_yes_or_no(values):
        return None
    listing = [field for field in schema.fields.values() if field.valid_values and field not in taken]
    fitting = [field for field in listing if _are_listed(field, texts)]
    return fitting[0] if len(fitting) == 1 else None


def _are_listed(field: Field, texts: set[str]) -> bool:
    """Whether the texts are two or more of the field's listed values. One alone says too little."""
    values = {accepted(field.clean, text) for text in texts}
    return len(values) > 1 and values <= set(field.valid_values)


class _Ids:
    """Tells a member's own id from the family's number, which several people share."""

    def __init__(
        self, schema: Schema, headings: Sequence[str], values: Sequence[Sequence[str]], found: dict[int, Match]
    ) -> None:
        self._schema, self._headings, self._found = schema, headings, found
        self._ids = [[canonical_id(text) for text in column] for column in values]
        telling = [Use(FULL_NAME), *map(schema.by_meaning.get, (Meaning.FIRST_NAME, Meaning.BIRTH_DATE))]
        self._people = list(zip(*(values[place] for place, each in found.items() if each in telling), strict=True))

    def sort_out(self, places: Sequence[int]) -> None:
        member_id, family_id, found = self._schema.member_id, self._schema.subscriber_id, self._found
        member, family = self._place_of(member_id), self._place_of(family_id)
        ssns = [at for at in places if found.get(at) in (None, family_id) and self._has_ssns(at)]
        own = [at for at in ssns if not self._is_shared(at) and not (at == family and self._is_own_name(at))]
        best = max(own, key=lambda at: (self._says(at, OWN_ID_WORDS), at != family), default=None)
        if best is not None and (member is None or (member in places and self._gives_way(member, best))):
            if member is not None:
                del found[member]
                ssns.insert(0, member)
            found[best] = member_id
        free = [at for at in ssns if at not in found and (self._is_shared(at) or self._says(at, FAMILY_ID_WORDS))]
        if free and family_id and self._place_of(family_id) is None:
            found[free[0]] = family_id

    def _gives_way(self, member: int, other: int) -> bool:
        by_words = self._says(member, FAMILY_ID_WORDS) and self._says(other, OWN_ID_WORDS)
        return (by_words or self._is_shared(member)) and not self._is_own_name(member)

    def _place_of(self, field: Field | None) -> int | None:
        return next((place for place, each in self._found.items() if each is field), None)

    def _is_own_name(self, place: int) -> bool:
        """A field's own name cannot be given to another field."""
        field = self._found[place]
        return isinstance(field, Field) and folded(self._headings[place]) in map(folded, (field.name, field.display))

    def _says(self, place: int, words: set[str]) -> bool:
        return not words.isdisjoint(words_of(self._headings[place]))

    def _has_ssns(self, place: int) -> bool:
        ids = list(filter(None, self._ids[place]))
        look_so = 2 * sum(bool(NINE_DIGITS.fullmatch(each)) for each in ids) > len(ids)
        return (look_so or self._says(place, {"ssn"})) and not self._says(place, OTHER_WORDS)

    def _is_shared(self, place: int) -> bool:
        people = defaultdict(set)
        for number, person in zip(self._ids[place], self._people, strict=False):
            if number and not is_placeholder(number):
                people[number].add(person)
        return any(len(each) > 1 for each in people.values())
