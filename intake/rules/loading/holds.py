"""Why a previewed file must wait for a person, and the profile's settings that bear on that."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from formats.quoting import shortened

UNTOLD, CLEARED, LEAVERS = "untold", "cleared", "leavers"
DATE_ORDER = "date_order"  # Nothing says whether a spreadsheet has the day or the month first.
UNREAD_COLUMNS, UNREAD_HEADER = "unread_columns", "unread_header"
UNKNOWN_VALUES = "unknown_values"
UNTAKEN = "untaken"  # Of a file's unread parts, an 834's harmless ones. They make a notice, and hold nothing.
NOBODY = "nobody"  # A spreadsheet names no plan.
UNREAD = {
    UNREAD_COLUMNS: "These columns match no field, and may hold plans or end dates: {names}. Match them to fields, "
    "or have the profile ignore them. Releasing the file loads it without them.",
    UNREAD_HEADER: "Its header has parts that Sluice does not know, which may say how to load it: {names}. "
    "Remove them, or have the profile ignore them.",
}
LINES_KEPT = 5
NAMES_SHOWN = 20
DOUBTS = {
    UNTOLD: "It is a full file, and it cannot be told whom {records} about ({lines}), so who is left out is unsure.",
    CLEARED: "It is a full file, and {records} about to clear an end date that a sender stated ({lines}).",
    LEAVERS: "{records} about someone whose employment ends, but whose coverage has no end ({lines}). Add the last "
    "covered day as the coverage's end. Releasing the file leaves them covered.",
}

Doubts = Mapping[str, Mapping[str, Any]]  # By kind: a count, and the first lines.


class ProfileSettings(NamedTuple):
    """What a profile says about its files, beside their layout."""

    replacing_plans: Sequence[Sequence[str]] = ()
    subscriber_above: bool = False
    ending_percent: int = 10
    ending_least: int = 5
    rejected_percent: int = 20
    rejected_least: int = 20
    translations: Mapping[str, Mapping[str, str]] = {}
    column_uses: Mapping[str, Sequence[str]] = {}  # Each is a `Use`, by folded heading.
    second_headings: bool = False

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> "ProfileSettings":
        return cls(**{name: values[name] for name in cls._fields if name in values})


class Hold(NamedTuple):
    kind: str
    size: int
    reason: str


def with_doubts(doubts: Doubts, lines: Mapping[str, list[int]]) -> Doubts:
    """Add a batch's doubtful lines to the file's. The result is the same in whatever order the batches come."""
    result = dict(doubts)
    for kind, more in lines.items():
        known = result.get(kind, {"count": 0, "lines": []})
        result[kind] = {"count": known["count"] + len(more), "lines": sorted(known["lines"] + more)[:LINES_KEPT]}
    return result


def for_doubts(doubts: Doubts) -> Iterator[Hold]:
    for kind, text in DOUBTS.items():
        if doubt := doubts.get(kind):
            count, lines = doubt["count"], doubt["lines"]
            listed = f"line{'s' * (count > 1)} {', '.join(map(str, lines))}{' and more' * (count > len(lines))}"
            yield Hold(
                kind, count, text.format(records=f"{count:,} record{'s are' if count > 1 else ' is'}", lines=listed)
            )


def for_unread(unread: Mapping[str, list[str]], adds_or_ends: bool) -> Iterator[Hold]:
    """Hold a file for its unread parts, or for naming no plan. One that adds and ends nobody needs no plans."""
    for kind, text in UNREAD.items():
        if names := unread.get(kind):
            listed = ", ".join(map(shortened, names[:NAMES_SHOWN])) + " and more" * (len(names) > NAMES_SHOWN)
            yield Hold(kind, len(names), text.format(names=listed))
    if NOBODY in unread and adds_or_ends:
        yield Hold(NOBODY, 1, "It would cover nobody: no row names a plan in a column that the profile knows.")


def for_rejections(settings: ProfileSettings, rejected: int, records: int) -> Iterator[Hold]:
    if rejected >= settings.rejected_least and 100 * rejected > settings.rejected_percent * records:
        reason = f"{rejected:,} of its {records:,} records are rejected, which is over {settings.rejected_percent}%."
        yield Hold("rejected", rejected, reason)


def for_ending_fix(ending: int) -> Hold:
    """A fix is typed by hand, with no sight of its effect, so even one ending waits for a person."""
    members = f"{ending:,} member{'s' * (ending > 1)}"
    return Hold("ending", ending, f"It fixes rejected records, and would end or shorten coverage for {members}.")


def for_endings(settings: ProfileSettings, ending: int, count_covered: Callable[[], int]) -> Iterator[Hold]:
    if ending and ending >= settings.ending_least:
        covered = max(count_covered(), ending)
        if 100 * ending > settings.ending_percent * covered:
            share = f"{ending:,} of the {covered:,} covered members"
            yield Hold(
                "ending", ending, f"It would end coverage for {share}, which is over {settings.ending_percent}%."
            )
