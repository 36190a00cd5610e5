"""The columns and header parts that someone who may change a profile has declared harmless in its files."""

from collections.abc import Collection, Iterable, Mapping

from formats.tables.reader import folded
from intake.models import IgnoredColumns


def ignored_by(profile_id: int) -> set[str]:
    """The folded names of the columns and header parts that a profile ignores."""
    return set(IgnoredColumns.objects.filter(profile=profile_id).values_list("headings", flat=True).first() or ())


def change(profile_id: int, ignore: Iterable[str], heed: Iterable[str]) -> None:
    headings = ignored_by(profile_id) - set(map(folded, heed)) | set(map(folded, ignore))
    IgnoredColumns.objects.update_or_create(profile_id=profile_id, defaults={"headings": sorted(headings - {""})})


def unanswered(profile_id: int, unread: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The names of a file's unread parts that the profile does not ignore, by kind of hold."""
    return without(ignored_by(profile_id) if any(unread.values()) else (), unread)


def without(ignored: Collection[str], unread: Mapping[str, list[str]]) -> dict[str, list[str]]:
    left = {kind: [name for name in names if folded(name) not in ignored] for kind, names in unread.items()}
    return {kind: names for kind, names in left.items() if names}
