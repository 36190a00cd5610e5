"""A member's coverage with its notes, and what ends it: a termination, a full file, or a plan that replaces it.

The notes say, for a span, what the data cannot:
- `profile` loaded it, where that is not the one that added the member;
- `line` is its line of coverage, where an 834 named the plan in HD04, or a wide census in a column;
- `past` has its earlier tiers and COBRA statuses, as `past_tiers` describes;
- it got the end `end`, for the cause `why`, in place of `was`;
- or, with `span` in place of `was`, that ending came before its start, and so cancelled it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from intake.rules.members.coverage import NO_END, Coverage, span_key
from intake.rules.members.data import NOTHING
from intake.rules.members.families import Person
from intake.rules.members.lines import line_in, line_named
from intake.rules.readers.problems import Rejection
from intake.rules.readers.records import Data, Incoming
from intake.rules.schema import Meaning, Schema

Notes = dict[str, dict[str, Any]]
LEFT_OUT, REPLACED = "left out", "replaced"
MEMBER_ENDED, PLAN_ENDED, FOLLOWED = "member ended", "plan ended", "subscriber ended"
PAST = "past"
STATING = ("add", "change", "audit")  # The actions of an 834 that say what a span is.

INFERRED = (LEFT_OUT, REPLACED, FOLLOWED)  # No sender stated such an end.
_LASTING = ("profile", "line", PAST)


@dataclass(frozen=True)
class FileFacts:
    """What the coverage rules need to know about the file that is being loaded. Dates are ISO."""

    profile_id: int
    received: str
    as_of: str = ""
    full: bool = False
    replacing_plans: Sequence[Sequence[str]] = ()
    by_columns: bool = False  # In a spreadsheet with no columns for coverage, a record says nothing of coverage.

    @property
    def today(self) -> str:
        return self.as_of or self.received

    @cached_property
    def _lists(self) -> Mapping[str, int]:
        return {plan.casefold(): place for place, plans in enumerate(self.replacing_plans) for plan in plans}

    def plan_list(self, plan: str) -> int | str:
        """A key that is the same for plans that replace each other."""
        return self._lists.get(plan.casefold(), plan.casefold())


def day_before(day: str) -> str:
    return (date.fromisoformat(day) - timedelta(days=1)).isoformat()


def _lasting(note: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in note.items() if name in _LASTING}


class Spans(Coverage):
    """A copy of one member's spans and notes."""

    def __init__(self, schema: Schema, facts: FileFacts, data: Data, notes: Notes | None, added_by: int) -> None:
        super().__init__(schema, data)
        self.schema, self.facts, self.added_by = schema, facts, added_by
        self.notes = {key: dict(note) for key, note in (notes or {}).items()}
        self._ends_before = self._ends()

    def _note(self, span: Data) -> dict[str, Any]:
        return self.notes.setdefault(self.key(span), {})

    def _ends(self) -> dict[str, str]:
        return {self.key(span): span.get(self.end, NO_END) for span in self.spans}

    def grown(self) -> set[str]:
        """The spans that are new in this copy, or that end later than they did."""
        return {key for key, end in self._ends().items() if end > self._ends_before.get(key, "")}

    def changed(self) -> set[str]:
        return {key for key, end in self._ends().items() if end != self._ends_before.get(key)}

    def line_of(self, span: Data) -> str:
        return str(self._note(span).get("line", ""))

    def benefit_line(self, span: Data) -> str:
        """A span's line, such as Dental, by its own field, else its note, else its plan's code. It may be unknown."""
        field = self.schema.by_meaning.get(Meaning.LINE)
        stated = (field and span.get(field.name)) or self.line_of(span)
        return (line_named(stated) or stated) if stated else line_in(span.get(self.plan, ""))

    def note_line(self, span: Data, line: str) -> None:
        """Note a new span's line of coverage. A note on an old span would make an unchanged record a change."""
        if self.key(span) not in self._ends_before:
            self._note(span)["line"] = line

    def end_unless_left_out(self, span: Data) -> str:
        note = self._note(span)
        end = note["was"] if note.get("why") == LEFT_OUT else span.get(self.end)
        return str(min(end or NO_END, NO_END))

    def has_stated_end(self, span: Data) -> bool:
        """Whether a record gave the span its end as a plain value, and not by a termination or a plan's ending."""
        return self.end in span and self._note(span).get("end") != span[self.end]

    def has_inferred_end(self, span: Data) -> bool:
        return self._note(span).get("why") in INFERRED

    def is_own(self, span: Data) -> bool:
        return bool(self._note(span).get("profile", self.added_by) == self.facts.profile_id)

    def is_open(self, span: Data) -> bool:
        return bool(span.get(self.end, NO_END) >= self.facts.today)

    def stated(self, incoming: Incoming) -> Iterator[tuple[str, str | None]]:
        """Each span that a record gives, with its end: "" for none, and None if it does not say."""
        assert self.schema.coverage
        defaults = {name: self.schema.coverage.fields[name].default for name in (self.plan, self.start)}
        for row in incoming["values"].get(self.entity, ()):
            yield self.key({name: row.get(name) or default for name, default in defaults.items()}), row.get(self.end)
        for event in incoming["maintenance"]["plans"] if "maintenance" in incoming else ():
            if event["action"] in STATING:
                own = [] if event["start"] else self.of(event["plan"])
                start = own[-1].get(self.start, "") if own else event["start"] or event["effective"]
                yield span_key(event["plan"], start), event["end"]

    def listed(self, incoming: Incoming) -> set[str]:
        """The keys of the spans that a record does not leave out, including those that it ends or reinstates."""
        keys, maintenance = {key for key, _ in self.stated(incoming)}, incoming.get("maintenance")
        if maintenance is None:
            says_nothing = self.facts.by_columns and self.entity not in incoming["values"]
            return set(map(self.key, self.spans)) if says_nothing else keys
        plans = {event["plan"] for event in maintenance["plans"] if event["action"] in ("end", "reinstate")}
        everything = maintenance["action"] == "end" or (
            maintenance["action"] == "reinstate" and not maintenance["plans"]
        )
        return keys | {self.key(span) for span in self.spans if everything or span.get(self.plan) in plans}

    def reopen(self, incoming: Incoming) -> set[str]:
        """Lift the ends of the spans that a record restates. Returns those that lose an end that a sender stated."""
        stated, cleared = dict(self.stated(incoming)), set()
        continues = "continuation" in incoming.get("maintenance", ())
        for span in self.spans:
            if (key := self.key(span)) not in stated:
                continue
            why = self._note(span).get("why")
            if why in INFERRED and (why == LEFT_OUT or self.facts.full or stated[key] or continues):
                self.take_back(span)
            if self.facts.full and stated[key] == "" and "" < span.pop(self.end, "") < NO_END:
                cleared.add(key)
        return cleared

    def has_no_end(self, keys: Collection[str]) -> bool:
        return any(self.key(span) in keys and self.end not in span for span in self.spans)

    def take(self, data: Data) -> set[str]:
        """Continue from the data as the record left it. Returns the keys of the new spans."""
        super().__init__(self.schema, data)
        new = self._ends().keys() - self._ends_before.keys()
        for key in new if self.facts.profile_id != self.added_by else ():
            self.notes.setdefault(key, {}).setdefault("profile", self.facts.profile_id)
        return new

    def ended_for(self, *causes: str) -> list[tuple[Data, str]]:
        """The spans that stand ended or cancelled for one of the causes, each with the day."""
        present, found = {self.key(span): span for span in self.spans}, []
        for key, note in self.notes.items():
            span = present.get(key) or note.get("span")
            if span and note.get("why") in causes and (key not in present or span.get(self.end) == note["end"]):
                found.append((span, note["end"]))
        return found

    def take_back(self, span: Data) -> None:
        """Undo the ending or cancellation that a span's note describes."""
        note = self._note(span)
        if note.pop("span", None):
            assert self.schema.coverage
            order = self.schema.coverage.key
            self.spans = sorted([*self.spans, dict(span)], key=lambda each: [each.get(name, "") for name in order])
        elif was := note.pop("was"):
            span[self.end] = was
        else:
            span.pop(self.end, None)
        del note["why"], note["end"]

    def forget_termination(self) -> None:
        """Drop a termination's notes once coverage goes on past it, so that a later termination is no correction."""
        ends, terminated = self._ends(), self.ended_for(MEMBER_ENDED)
        going_on = self.grown() - {self.key(span) for span, _ in terminated}
        for span, day in terminated:
            if any(ends[key] > day for key in going_on):
                self.notes[self.key(span)] = _lasting(self._note(span))

    def replace(self, listed: Collection[str]) -> None:
        """End the plans that a listed span replaces, so that in each list of plans one at a time is in force."""
        for plan_list in {
            self.facts.plan_list(span.get(self.plan, "")) for span in self.spans if self.key(span) in listed
        }:
            rivals = [span for span in self.spans if self.facts.plan_list(span.get(self.plan, "")) == plan_list]
            starting = [span for span in rivals if self.start in span and self._may_replace(span, listed)]
            for span in rivals:
                later = [each for each in starting if self._follows(each, span, listed)]
                if later:
                    self.end_span(span, day_before(min(each[self.start] for each in later)), REPLACED)

    def _may_replace(self, span: Data, listed: Collection[str]) -> bool:
        if self.key(span) in listed:
            return True
        return self._note(span).get("why") != LEFT_OUT and not (self.facts.full and self.is_own(span))

    def _follows(self, span: Data, other: Data, listed: Collection[str]) -> bool:
        if span[self.plan] == other[self.plan] or span[self.start] != other.get(self.start):
            return bool(span[self.plan] != other[self.plan] and span[self.start] > other.get(self.start, ""))
        if self.key(span) in listed and self.key(other) in listed:
            raise Rejection(Meaning.PLAN_CODE, "Two plans that replace each other start on the same day. Keep one.")
        return self.key(span) in listed

    def leave_out(self, listed: Collection[str]) -> None:
        kept = [span for span in self.spans if self.key(span) in listed]
        for span in list(self.spans):
            if self.key(span) not in listed and self.is_own(span) and self.is_open(span):
                starts = [each[self.start] for each in self._successors(span, kept) if self.start in each]
                self.end_span(span, day_before(self.facts.as_of or min(starts, default=self.facts.received)), LEFT_OUT)

    def _successors(self, span: Data, among: list[Data]) -> list[Data]:
        plan_list = self.facts.plan_list(span.get(self.plan, ""))
        return [
            each for each in among if self.facts.plan_list(each.get(self.plan, "")) == plan_list and self.is_open(each)
        ]

    def end_span(self, span: Data, day: str, why: str) -> None:
        """End a span on the day if it would run past it, or cancel the span if it would start after the day."""
        note, end = self._note(span), span.get(self.end, "")
        if span.get(self.start, "") > day:
            self.spans = [each for each in self.spans if each is not span]
            ending = {} if why in (LEFT_OUT, REPLACED) else {"why": why, "span": span, "end": day}
            self.notes[self.key(span)] = _lasting(note) | ending
        elif day < (end or NO_END):
            again = note.get("end") == end and "was" in note and {why, note["why"]} <= set(INFERRED)
            ending = {"why": why, "was": note["was"] if again else end, "end": day}
            self.set_end(span, day)
            self.notes[self.key(span)] = _lasting(note) | ending

    def kept_notes(self) -> Notes | None:
        """The notes to store. Those on spans that are gone for good, or on an end since restated, are dropped."""
        if not any(self.notes.values()):
            return None
        notes = {key: note for key, note in self.notes.items() if "span" in note}
        for span in self.spans:
            note = self._note(span)
            stands = "was" in note and note["end"] == span.get(self.end)
            notes[self.key(span)] = note if stands else _lasting(note)
        return {key: note for key, note in notes.items() if note} or None

    def has_lost(self, before: Data) -> bool:
        """Whether open coverage has been cut short, with no plan to take its place."""
        now = self._ends()
        for span in filter(self.is_open, Coverage(self.schema, before).spans):
            end = now.get(self.key(span), "")
            if end >= min(span.get(self.end, NO_END), NO_END):
                continue
            last_covered = end or day_before(max(span.get(self.start, ""), self.facts.today))
            line = self.benefit_line(span)
            of_line = [each for each in self.spans if line and self.benefit_line(each) == line and self.is_open(each)]
            if not any(self._goes_on(each, last_covered) for each in self._successors(span, self.spans) + of_line):
                return True
        return False

    def _goes_on(self, span: Data, day: str) -> bool:
        """Whether the span covers the day after `day`."""
        starts_in_time = self.start not in span or day_before(span[self.start]) <= day
        return starts_in_time and bool(span.get(self.end, NO_END) > day)


def spans_of(schema: Schema, facts: FileFacts, person: Person | None, data: Data | None = None) -> Spans:
    """A member's coverage, or that in `data` with the member's notes. For a member who is yet to be added, none."""
    if person is None:
        return Spans(schema, facts, NOTHING, None, facts.profile_id)
    return Spans(schema, facts, data or person.data, person.notes, person.added_by)
