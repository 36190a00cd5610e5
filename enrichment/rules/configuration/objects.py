"""Takes typed values from a configuration's JSON objects, and notes each mistake with its place."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from enrichment.rules.documents import dump_json
from enrichment.rules.paths import Path, PathError, parse
from formats.quoting import abridged
from formats.spelling import lookalikes

LONGEST_TEXT = 2000
MOST_MISTAKES = 100
JOINER = "\u200d"  # Emoji and some scripts are written with it.


class ConfigurationError(Exception):
    """All of a configuration's mistakes. `line` is set if the text is not JSON, which is then the only mistake."""

    def __init__(self, mistakes: list[str], line: int | None = None) -> None:
        super().__init__("\n".join(mistakes))
        self.mistakes, self.line = mistakes, line


class JsonObject(dict[str, Any]):
    """A JSON object that remembers the keys that were written twice, of which a dict keeps only the last."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]


def quoted(text: str) -> str:
    return dump_json(abridged(text, 100))


def advice(word: str, choices: Sequence[str]) -> str:
    nearest = lookalikes(word[:100], tuple(choices), alike=0.6)
    return f'Did you mean "{nearest[0]}"?' if nearest else f"Use one of: {', '.join(choices)}."


def kind(value: Any) -> str:
    kinds = {str: "text", list: "an array", JsonObject: "an object", bool: "true or false", type(None): "null"}
    return kinds.get(type(value), "a number")


class Attributes:
    """Reads one JSON object. A value that is absent or mistaken comes back empty, so that reading can go on."""

    def __init__(self, values: JsonObject, place: str, mistakes: list[str]) -> None:
        self.values = values
        self.place = place
        self.mistakes = mistakes

    def refuse(self, cause: str) -> None:
        if len(self.mistakes) == MOST_MISTAKES:
            raise ConfigurationError([*self.mistakes, f"Only the first {MOST_MISTAKES} mistakes are listed."])
        self.mistakes.append(f"{self.place}: {cause}" if self.place else cause)

    def allow_only(self, known: Sequence[str], others: Collection[str] = ()) -> None:
        for key in self.values.repeated:
            self.refuse(f"{quoted(key)} is written more than once. Keep one.")
        for key in self.values:
            if key not in known and key not in others:
                self.refuse(f"{quoted(key)} is an unknown attribute. {advice(key, known)}")

    def tolerate_others(self, known: Sequence[str]) -> list[str]:
        """Refuse misspelled keys, and return a notice for each other unknown key, which may be another program's."""
        others = [key for key in self.values if not lookalikes(key[:100], tuple(known))]
        self.allow_only(known, others)
        return [f"{quoted(key)} is not a key of Sluice's. It is kept, and has no effect." for key in others]

    def text(self, key: str, *, required: bool = False, longest: int = LONGEST_TEXT) -> str:
        value = self.values.get(key, "")
        if not isinstance(value, str):
            self.refuse(f"{key} must be text, not {kind(value)}.")
        elif len(value) > longest:
            self.refuse(f"{key} has more than {longest:,} characters, the limit.")
        elif value.strip():
            return value
        elif required:
            self.refuse(f"{key} is {'empty' if key in self.values else 'missing'}.")
        return ""

    def name(self, key: str, *, required: bool = False, longest: int = LONGEST_TEXT) -> str:
        """Read text that is compared exactly. An invisible character is refused, since it would match nothing."""
        value = self.text(key, required=required, longest=longest)
        if value.replace(JOINER, "").isprintable() and value == value.strip().strip(JOINER):
            return value
        self.refuse(f"{key} has a space at one end, or an invisible character. Remove it.")
        return ""

    def choice(self, key: str, choices: Sequence[str], *, required: bool = False) -> str:
        value = self.text(key, required=required)
        if not value or value in choices:
            return value
        self.refuse(f"{key} {quoted(value)} is unknown. {advice(value, choices)}")
        return ""

    def path(self, key: str, parameters: Collection[str] = (), *, required: bool = False) -> Path | None:
        text = self.text(key, required=required)
        try:
            return parse(text, parameters) if text else None
        except PathError as error:
            self.refuse(f"{key} {quoted(text)}: {error}")
            return None

    def array(self, key: str, most: int, *, required: bool = False) -> list[Any]:
        value = self.values.get(key, [])
        if not isinstance(value, list):
            self.refuse(f"{key} must be an array, not {kind(value)}.")
        elif len(value) > most:
            self.refuse(f"{key} has more than {most:,} items, the limit.")
        elif value:
            return value
        elif required:
            self.refuse(f"{key} is {'empty' if key in self.values else 'missing'}.")
        return []

    def objects(self, key: str, noun: str, named_by: str, most: int, *, required: bool = False) -> list["Attributes"]:
        """Read an array of objects. Mistakes name an object by position and name, as in: mapping 3 ("city")."""
        found = []
        for position, item in enumerate(self.array(key, most, required=required), 1):
            if not isinstance(item, JsonObject):
                self.refuse(f"{noun} {position} must be an object, not {kind(item)}.")
                continue
            name = item.get(named_by)
            place = f"{noun} {position} ({quoted(name)})" if isinstance(name, str) else f"{noun} {position}"
            found.append(Attributes(item, f"{self.place}, {place}" if self.place else place, self.mistakes))
        return found
