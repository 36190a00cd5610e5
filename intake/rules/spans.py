"""The coverage that Sluice itself ends: what a full file leaves out, and a plan that another replaces.

A member's notes say, for a span, what the data cannot: `profile` loaded it, where that is not the one that added the
member; and Sluice gave it the end `end`, for the cause `why`, in place of `was`.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from intake.rules.coverage import Coverage, Unworkable
from intake.rules.records import Data, Incoming
from intake.rules.schema import Meaning, Schema

Notes = dict[str, dict[str, Any]]
LEFT_OUT, REPLACED = "left out", "replaced"
NO_END = "9000"  # Payroll systems write 9999-12-31 for none.


@dataclass(frozen=True)
class Terms:
    """Of one file. Dates are ISO."""

    profile_id: int
    received: str
    as_of: str = ""
    full: bool = False
    replacing_plans: Sequence[Sequence[str]] = ()
    by_columns: bool = False  # A record with no coverage is of a table with no such columns, and says nothing of it.

    @property
    def today(self) -> str:
        return self.as_of or self.received

    @cached_property
    def _lists(self) -> Mapping[str, int]:
        return {plan.casefold(): place for place, plans in enumerate(self.replacing_plans) for plan in plans}

    def kin(self, plan: str) -> int | str:
        """The same for plans that replace each other."""
        return self._lists.get(plan.casefold(), plan)


def day_before(day: str) -> str:
    return (date.fromisoformat(day) - timedelta(days=1)).isoformat()


class Spans(Coverage):
    """A copy of one member's spans and notes. The schema has a field for their end."""

    def __init__(self, schema: Schema, terms: Terms, data: Data, notes: Notes | None, added_by: int) -> None:
        super().__init__(schema, data)
        self.schema, self.terms, self.added_by = schema, terms, added_by
        self.notes = {key: dict(note) for key, note in (notes or {}).items()}

    def key(self, span: Data) -> str:
        return f"{span.get(self.plan, '')} {span.get(self.start, '')}"

    def _note(self, span: Data) -> dict[str, Any]:
        return self.notes.setdefault(self.key(span), {})

    def is_own(self, span: Data) -> bool:
        return bool(self._note(span).get("profile", self.added_by) == self.terms.profile_id)

    def is_open(self, span: Data) -> bool:
        return bool(span.get(self.end, NO_END) >= self.terms.today)

    def stated(self, incoming: Incoming) -> Iterator[tuple[str, str | None]]:
        """Each span that a record gives, with its end: "" for none, and None if it does not say."""
        assert self.schema.coverage
        defaults = {name: self.schema.coverage.fields[name].default for name in (self.plan, self.start)}
        for row in incoming["values"].get(self.entity, ()):
            yield self.key({name: row.get(name) or default for name, default in defaults.items()}), row.get(self.end)
        for event in incoming["maintenance"]["plans"] if "maintenance" in incoming else ():
            if event["action"] in ("add", "change", "audit"):
                latest = (span.get(self.start, "") for span in reversed(self.of(event["plan"])))
                yield f"{event['plan']} {event['start'] or next(latest, event['effective'])}", event["end"]

    def listed(self, incoming: Incoming) -> set[str]:
        """The spans that a record does not leave out: also those that it ends or reinstates."""
        keys, maintenance = {key for key, _ in self.stated(incoming)}, incoming.get("maintenance")
        if maintenance is None:
            says_nothing = self.terms.by_columns and self.entity not in incoming["values"]
            return set(map(self.key, self.spans)) if says_nothing else keys
        plans = {event["plan"] for event in maintenance["plans"] if event["action"] in ("end", "reinstate")}
        everything = maintenance["action"] == "end" or (
            maintenance["action"] == "reinstate" and not maintenance["plans"]
        )
        return keys | {self.key(span) for span in self.spans if everything or span.get(self.plan) in plans}

    def reopen(self, incoming: Incoming) -> bool:
        """Before a record is applied. Tells whether it clears an end that a sender stated."""
        stated, clears = dict(self.stated(incoming)), False
        for span in self.spans:
            if (key := self.key(span)) not in stated:
                continue
            note = self._note(span)
            if "why" in note and (note["why"] == LEFT_OUT or self.terms.full or stated[key]):
                span[self.end] = note.pop("was")
                del note["why"], note["end"]
            if self.terms.full and stated[key] == "":
                clears |= "" < span.pop(self.end, "") < NO_END
            elif not span.get(self.end, True):
                del span[self.end]
        return clears

    def take(self, data: Data) -> set[str]:
        """Go on from what the record made of the data. Gives the spans that are new."""
        known = set(map(self.key, self.spans))
        super().__init__(self.schema, data)
        new = set(map(self.key, self.spans)) - known
        self.notes |= {key: {"profile": self.terms.profile_id} for key in new if self.terms.profile_id != self.added_by}
        return new

    def replace(self, listed: Collection[str]) -> None:
        """In each list of plans that has a listed span, one plan at a time is in force."""
        for kin in {self.terms.kin(span.get(self.plan, "")) for span in self.spans if self.key(span) in listed}:
            rivals = [span for span in self.spans if self.terms.kin(span.get(self.plan, "")) == kin]
            starting = [span for span in rivals if self.start in span and self._may_replace(span, listed)]
            for span in rivals:
                later = [each for each in starting if self._follows(each, span, listed)]
                if later:
                    self._end_span(span, day_before(min(each[self.start] for each in later)), REPLACED)

    def _may_replace(self, span: Data, listed: Collection[str]) -> bool:
        if self.key(span) in listed:
            return True
        return self._note(span).get("why") != LEFT_OUT and not (self.terms.full and self.is_own(span))

    def _follows(self, span: Data, other: Data, listed: Collection[str]) -> bool:
        if span[self.plan] == other[self.plan] or span[self.start] != other.get(self.start):
            return bool(span[self.plan] != other[self.plan] and span[self.start] > other.get(self.start, ""))
        if self.key(span) in listed and self.key(other) in listed:
            raise Unworkable(Meaning.PLAN_CODE, "Two plans that replace each other start on the same day. Keep one.")
        return self.key(span) in listed

    def leave_out(self, listed: Collection[str]) -> None:
        kept = [span for span in self.spans if self.key(span) in listed]
        for span in list(self.spans):
            if self.key(span) not in listed and self.is_own(span) and self.is_open(span):
                starts = [each[self.start] for each in self._successors(span, kept) if self.start in each]
                self._end_span(span, day_before(self.terms.as_of or min(starts, default=self.terms.received)), LEFT_OUT)

    def _successors(self, span: Data, among: list[Data]) -> list[Data]:
        kin = self.terms.kin(span.get(self.plan, ""))
        return [each for each in among if self.terms.kin(each.get(self.plan, "")) == kin and self.is_open(each)]

    def _end_span(self, span: Data, day: str, why: str) -> None:
        if span.get(self.start, "") > day:
            self.spans = [each for each in self.spans if each is not span]
        elif day < span.get(self.end, NO_END):
            note = self._note(span)
            was = note["was"] if note.get("end") == span.get(self.end, "") else span.get(self.end, "")
            note |= {"why": why, "was": was, "end": day}
            span[self.end] = day

    def kept_notes(self) -> Notes | None:
        """Without those on spans that are gone, or on an end that a sender has since stated."""
        notes = {}
        for span in self.spans:
            note = self._note(span)
            if note.get("end") != span.get(self.end, ""):
                note = {name: value for name, value in note.items() if name == "profile"}
            if note:
                notes[self.key(span)] = note
        return notes or None

    def has_lost(self, before: Data) -> bool:
        """Whether open coverage has been cut short, with no plan to take its place."""
        now = {self.key(span): span.get(self.end, NO_END) for span in self.spans}
        for span in filter(self.is_open, Coverage(self.schema, before).spans):
            end = now.get(self.key(span), "")
            if end >= min(span.get(self.end, NO_END), NO_END):
                continue
            last_covered = end or day_before(max(span.get(self.start, ""), self.terms.today))
            if not any(self._goes_on(each, last_covered) for each in self._successors(span, self.spans)):
                return True
        return False

    def _goes_on(self, span: Data, day: str) -> bool:
        """It covers the day after that one."""
        starts_in_time = self.start not in span or day_before(span[self.start]) <= day
        return starts_in_time and bool(span.get(self.end, NO_END) > day)
