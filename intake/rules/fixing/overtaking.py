"""Whether a later file has done what a rejected record asked for, so that nobody need fix the record."""

from collections.abc import Iterator, Sequence

from intake.rules.definitions.constraints import accepted
from intake.rules.fixing.editable_values import without_guesses
from intake.rules.members.coverage import NO_END
from intake.rules.members.data import as_rows, flatten, folded
from intake.rules.members.lines import CODES, OF_LINE, WAIVED
from intake.rules.readers.problems import ENDS_EARLIER
from intake.rules.readers.records import Data, Incoming, PlanEvent, Problem
from intake.rules.schema import Meaning, Schema

# Another valid value of these may be another person's, even if the rejection blamed the field.
IDENTITY = (Meaning.MEMBER_ID, Meaning.FIRST_NAME, Meaning.BIRTH_DATE)


def has_happened(
    schema: Schema, asked: Incoming, problems: list[Problem], later: Sequence[Incoming], now: Data
) -> bool:
    """Whether the request is met. `later` are the member's accepted records in a later file; `now` is their data.

    The member must have each value that was asked for. For a value that was at fault, `later` must have given one.
    """
    asked = without_guesses(asked, problems)
    request = _Request(schema, {problem.field for problem in problems if not problem.warning}, later, now)
    return (
        request.has_values(asked["values"])
        and all(map(request.has_event, _events(schema, asked)))
        and request.has_member_action(asked, any(problem.code == ENDS_EARLIER for problem in problems))
    )


def _events(schema: Schema, incoming: Incoming) -> Iterator[PlanEvent]:
    """What a record says of each plan, in an 834's terms whatever its format."""
    if maintenance := incoming.get("maintenance"):
        yield from maintenance["plans"]
    for row in as_rows(incoming["values"].get(schema.coverage.name)) if schema.coverage else ():
        plan, start, end = _span(schema, row)
        if plan or start or end:
            event = PlanEvent(action="add", line=0, plan=plan, start=start, end=end, effective="")
            if row.get(OF_LINE) in CODES:
                event["insurance_line"] = CODES[row[OF_LINE]]
            yield event


def _codes(event: PlanEvent) -> tuple[str, str]:
    """The codes that an event's plan may have: bare, or after its line of coverage if another line shares the HD04."""
    return folded(event["plan"]), folded(f"{event.get('insurance_line', '')} {event['plan']}")


def _span(schema: Schema, row: Data) -> list[str]:
    fields = map(schema.by_meaning.get, (Meaning.PLAN_CODE, Meaning.COVERAGE_START, Meaning.COVERAGE_END))
    return [row.get(field.name) or field.default if field else "" for field in fields]


class _Request:
    def __init__(self, schema: Schema, faulty: set[str], later: Sequence[Incoming], now: Data) -> None:
        self.schema, self.faulty, self.later, self.now = schema, faulty, later, now
        self.later_events = [event for each in later for event in _events(schema, each)]
        self.later_ends_member = any("maintenance" in each and each["maintenance"]["end"] for each in later)
        self.spans = [_span(schema, row) for row in as_rows(now.get(schema.coverage.name))] if schema.coverage else []

    def has_values(self, values: Data) -> bool:
        root, coverage = self.schema.root, self.schema.coverage
        held = {(field, folded(value)) for field, _, value in flatten(root, self.now)}
        given = {field for each in self.later for field, _, _ in flatten(root, each["values"])}
        for field, _, value in flatten(root, values):
            if (field, folded(value)) in held or (coverage and field.meaning and coverage.name in field.entities):
                continue
            is_valid_identity = field.meaning in IDENTITY and accepted(field.clean, value) == value
            at_fault = field.path in self.faulty and not is_valid_identity
            if not (at_fault and (field in given or field.meaning is Meaning.MEMBER_ID)):
                return False
        return True

    def _sound(self, meaning: Meaning, text: str) -> str:
        """The text, or "" if it was at fault."""
        field = self.schema.by_meaning.get(meaning)
        return text if field and accepted(field.clean, text) == text else ""

    def has_event(self, event: PlanEvent) -> bool:
        if event["plan"] == WAIVED and "insurance_line" in event:  # Any later word on the line takes its place.
            return any(each.get("insurance_line") == event["insurance_line"] for each in self.later_events)
        plan = folded(self._sound(Meaning.PLAN_CODE, event["plan"]))
        start, end = (
            self._sound(Meaning.COVERAGE_START, event["start"]),
            self._sound(Meaning.COVERAGE_END, event["end"]),
        )
        _, of_line = _codes(event)
        plan = of_line if any(folded(code) == of_line for code, _, _ in self.spans) else plan
        restated = [each for each in self.later_events if plan in ("", *_codes(each))]
        if end and end < start:  # Either may be the wrong one.
            start = end = ""
        ends = [
            last or NO_END for code, first, last in self.spans if plan in ("", folded(code)) and start in ("", first)
        ]
        if event["action"] == "delete":
            return not ends and any(each["action"] == "delete" for each in restated)
        if not (event["action"] and ends and (restated or self.later_ends_member or (plan and start))):
            return False
        if event["action"] == "end" or event["end"]:
            if end:
                return end in ends
            return max(ends) < NO_END and (self.later_ends_member or any(each["end"] for each in restated))
        return bool(restated) and (event["action"] != "reinstate" or max(ends) >= NO_END)

    def has_member_action(self, asked: Incoming, ended_earlier: bool) -> bool:
        maintenance = asked.get("maintenance")
        if maintenance is None:
            return True
        last = max((end or NO_END for _, _, end in self.spans), default="")
        if maintenance["action"] == "end" or maintenance["end"]:
            if day := self._sound(Meaning.COVERAGE_END, maintenance["end"]):
                return last == day if ended_earlier else last <= day
            return last < NO_END and (self.later_ends_member or any(each["end"] for each in self.later_events))
        if maintenance["action"] == "reinstate" and not maintenance["plans"]:
            return last >= NO_END
        return bool(maintenance["action"])
