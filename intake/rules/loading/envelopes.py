"""What an 834's envelope means for its load: whether it is only a dry run, and whether it must wait for a person."""

import re
from collections.abc import Iterable, Iterator, Sequence

from intake.rules.loading.holds import Hold
from intake.rules.readers.records import Envelope, Sponsor

TEST = "It is marked as test data (ISA15 = T), so it is a dry run that cannot be released. Ask for a real file."
_PURPOSES = {
    "verify": "It asks for a comparison (BGN08 = 4), so it is a dry run. If this sender's verify files are meant to"
    " replace the roster, say so in the profile.",
    "copy": "It is marked as an information copy (BGN01 = 22), so it is a dry run.",
}
MOST_NAMED = 3


def why_dry_run(envelope: Envelope | None, verify_replaces: bool) -> str:
    """Why the file itself asks not to be applied, or ""."""
    if envelope is None:
        return ""
    if envelope["test"]:
        return TEST
    return "" if envelope["purpose"] == "verify" and verify_replaces else _PURPOSES.get(envelope["purpose"], "")


def for_sponsors(sponsors: Sequence[Sponsor], known: Sequence[Sponsor]) -> Iterator[Hold]:
    """Hold a file from a sponsor who is not `known` from applied files. A first file may have only one sponsor."""
    known = [each for each in known if any(each.values())]
    usual = known or [Sponsor(name=each["name"], id=each["id"], policy="") for each in sponsors[:1]]
    if others := [each for each in sponsors if not _is_among(each, usual)]:
        theirs = "this profile's earlier files are" if known else "its first set is"
        reason = (
            f"It is from the sponsor {described(others)}, but {theirs} from {described(usual)}, so it may be another"
            " employer's. If it is released, the profile remembers this sponsor too."
        )
        yield Hold("sponsor", len(others), reason)


def _is_among(sponsor: Sponsor, known: Sequence[Sponsor]) -> bool:
    """Whether a sponsor is known. A name counts only where an id is missing, since senders respell names."""

    def is_same(other: Sponsor) -> bool:
        if sponsor["id"] and other["id"]:
            return _plain(sponsor["id"]) == _plain(other["id"])
        return _plain(sponsor["name"]) == _plain(other["name"]) and bool(
            sponsor["name"] or sponsor["id"] == other["id"]
        )

    same = list(filter(is_same, known))
    policies = {_plain(each["policy"]) for each in same if each["policy"]}
    return bool(same) and (not (policies and sponsor["policy"]) or _plain(sponsor["policy"]) in policies)


def _plain(text: str) -> str:
    return re.sub(r"\W", "", text).casefold()


def described(sponsors: Iterable[Sponsor]) -> str:
    """The sponsors in words. Only the end of an id is shown, since the id may be a person's."""
    names: dict[str, None] = {}
    for each in sponsors:
        parts = [each["id"] and f"id ending in {each['id'][-4:]}", each["policy"] and f"policy {each['policy']}"]
        details = ", ".join(filter(None, parts))
        names[(each["name"] or "with no name") + (details and f" ({details})")] = None
    return " and ".join(list(names)[:MOST_NAMED]) + " and others" * (len(names) > MOST_NAMED)


def for_age(made: str, applied: Iterable[tuple[str, int]]) -> Iterator[Hold]:
    """Hold a file that was made before an applied one. `applied` has each applied file's time of making and id."""
    latest, file_id = max(applied, default=("", 0))
    if made < latest:
        reason = f"It was made on {made}, before the applied file {file_id} ({latest}), so it could undo newer changes."
        yield Hold("older", file_id, reason)
