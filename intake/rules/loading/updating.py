"""What a record makes of its own member's data and coverage, once it is known who that is."""

from collections import defaultdict

from intake.rules.loading.entries import REJECTED, Entry, has_error
from intake.rules.members import cancellations, overlaps, plan_names
from intake.rules.members.coverage import check_plans, check_spans
from intake.rules.members.data import NOTHING, cleared, updated, value_of, with_value
from intake.rules.members.dependents import Following
from intake.rules.members.elections import Elections
from intake.rules.members.families import Person
from intake.rules.members.lines import has_lines
from intake.rules.members.maintenance import check_has_end, maintain
from intake.rules.members.recognition import Recognition
from intake.rules.members.spans import FileFacts, Notes, Spans, spans_of
from intake.rules.readers.records import Data
from intake.rules.schema import Schema


class Updater:
    def __init__(self, schema: Schema, facts: FileFacts, recognition: Recognition) -> None:
        self.schema, self.facts, self.recognition = schema, facts, recognition
        self.family_field, self.relationship = schema.subscriber_id, schema.relationship
        self.records_of: dict[object, list[Entry]] = defaultdict(list)  # In a full file, by whom they are about.
        self.clearing: list[int] = []  # The lines of the records that clear an end that a sender stated.

    def expect(self, entries: list[Entry]) -> None:
        """Note all the records that are to come. In a full file, a member's records list their coverage together."""
        for entry in entries if self.facts.full else ():
            self.records_of[entry.member_number or self.recognition.whom(entry)].append(entry)

    def in_family(self, person: Person) -> Data:
        """The member's data, with the number that the family has by now."""
        if person.written_family != person.family.number and self.family_field:
            return with_value(person.data, self.family_field, person.family.number)
        return person.data

    def after(
        self,
        entry: Entry,
        person: Person | None,
        subscriber: Person | None,
        family_number: str,
        following: Following | None,
    ) -> tuple[Data, Notes | None]:
        """The member's data and notes after the record."""
        data = self.in_family(person) if person else NOTHING
        if maintenance := entry.incoming.get("maintenance"):
            check_has_end(maintenance, entry.line, entry.problems)
        elections = Elections(self.schema) if has_lines(self.schema, entry.incoming["values"]) else None
        if elections:
            entry.incoming = elections.resolved(entry.incoming, (person, subscriber), entry.problems)
        may_end = elections and (person or elections.has_history)
        if not (following or may_end or self._needs_spans(entry, person, data)):
            return self._updated(entry, person, data, family_number), elections.first_notes() if elections else None
        spans = spans_of(self.schema, self.facts, person, data)
        subscribers = spans_of(self.schema, self.facts, subscriber) if subscriber else None
        entry.incoming = plan_names.resolved(entry.incoming, spans, subscribers)
        if following:
            following.before_record(spans)
        ends_cleared = spans.reopen(entry.incoming) if spans.spans else ()
        if maintenance:
            entry.incoming = cancellations.backdated(entry.incoming, spans)
            maintain(spans, entry.incoming["maintenance"], entry.line, entry.problems)
        data = self._updated(entry, person, spans.result(), family_number)
        if not spans.end or has_error(entry.problems):
            return data, spans.kept_notes()
        self._end_spans(entry, person, spans, data, elections)
        if following:
            following.after_record(spans, entry.incoming)
        if elections:
            elections.check_settled(spans)
        if spans.has_no_end(ends_cleared):
            self.clearing.append(entry.line)
        return spans.result(), spans.kept_notes()

    def _updated(self, entry: Entry, person: Person | None, data: Data, family_number: str) -> Data:
        values, member_id = entry.incoming["values"], self.schema.member_id
        if person and self.facts.full:
            data = cleared(self.schema.root, data, values, (member_id, self.family_field, self.relationship))
        if self.family_field and not entry.family_number:
            values = with_value(values, self.family_field, family_number)
        if not entry.member_number and value_of(values, member_id):  # A placeholder is not stored.
            values = with_value(values, member_id, "")
        data = updated(self.schema.root, data, values, entry.line, entry.problems)
        check_plans(self.schema, values, entry.line, entry.problems)
        check_spans(self.schema, data, values, entry.line, entry.problems)
        return data

    def _needs_spans(self, entry: Entry, person: Person | None, data: Data) -> bool:
        """Whether the coverage rules must run. Most records only add or restate coverage, which ends nothing."""
        if self.schema.coverage is None:
            return False
        if person and (self.facts.full or person.notes or person.added_by != self.facts.profile_id):
            return True
        if self.facts.replacing_plans or "maintenance" in entry.incoming:
            return True
        return overlaps.may_collide(self.schema, data, entry.incoming["values"])

    def _end_spans(
        self, entry: Entry, person: Person | None, spans: Spans, data: Data, elections: Elections | None
    ) -> None:
        """End the spans that a record replaces or, at a member's last record in a full file, that no record lists."""
        records = (self.facts.full and self.records_of.get(self.recognition.whom(entry))) or [entry]
        listed, stated = spans.take(data), set[str]()
        waived = elections.apply(spans, entry.incoming, listed) if elections else set()
        if self.facts.replacing_plans or self.facts.full:
            listed = listed.union(*(spans.listed(each.incoming) for each in records))
        if len(spans.spans) > 1 and overlaps.may_collide(self.schema, data, NOTHING):
            stated = spans.changed().union(*(dict(spans.stated(each.incoming)) for each in records))
        if self.facts.replacing_plans:
            spans.replace(listed)
        if self.facts.full and entry is records[-1] and all(each.outcome != REJECTED for each in records[:-1]):
            listed |= waived
            spans.leave_out(listed | entry.since.still_listed(person.id, spans) if entry.since and person else listed)
        if stated:
            overlaps.separate(spans, stated)
        if spans.notes and not entry.incoming.get("maintenance", NOTHING).get("end"):
            spans.forget_termination()
