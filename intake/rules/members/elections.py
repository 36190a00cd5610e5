"""What a wide census's record does to a member's coverage. In each line, one plan at a time is in force, or none."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

from intake.rules.definitions.constraints import accepted
from intake.rules.members.coverage import NO_END, span_key
from intake.rules.members.data import as_rows
from intake.rules.members.families import Person
from intake.rules.members.lines import (
    CODES,
    MEDICAL_LINE,
    OF_LINE,
    WAIVED,
    is_tier,
    is_yes,
    line_in,
    line_named,
    may_be_waiver,
)
from intake.rules.members.plan_names import may_be_medical
from intake.rules.members.spans import PLAN_ENDED, REPLACED, Notes, Spans, day_before
from intake.rules.readers.problems import Rejection, about_value
from intake.rules.readers.records import LINE, Data, Incoming, Problem
from intake.rules.schema import Field, Meaning, Schema

# An amount, a date, bare punctuation, or what the reader could not take for Y or N.
_NO_PLAN = re.compile(r"[$€£].*|[\d,]+[.,]\d\d|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\W+|.*\?")


class Elections:
    """One record's plans and waivers. Call `resolved` first."""

    def __init__(self, schema: Schema) -> None:
        assert schema.coverage
        self._entity, self._plan_field = schema.coverage.name, schema.by_meaning[Meaning.PLAN_CODE]
        self._plan, self._start = self._plan_field.name, schema.by_meaning[Meaning.COVERAGE_START].name
        self._end = schema.coverage_end.name if schema.coverage_end else ""
        self._line_field = schema.by_meaning.get(Meaning.LINE)
        self._taken: list[Data] = []
        self._waivers: list[Data] = []  # With the rows that give a line only an end.
        self._unsure: dict[str, Rejection] = {}  # By span: the cause to give, if nothing else ends the span.
        self.has_history = False  # Whether it speaks twice of one line.

    def resolved(self, incoming: Incoming, family: Sequence[Person | None], problems: list[Problem]) -> Incoming:
        """The record without its waivers, and with each plan under the code that the family has, or is to have."""
        rows: list[Data] = incoming["values"][self._entity]
        lined, plain = [row for row in rows if row.get(OF_LINE)], [row for row in rows if not row.get(OF_LINE)]
        if len({row[OF_LINE] for row in lined}) < len(lined):
            self.has_history = True
            self._check_agree(lined, problems)
        for row in plain:
            if row.get(self._plan) == WAIVED:
                problems.append(self._problem(row, "is in no line of coverage. Give the line, or leave the plan out."))
        for row in lined:
            plan = row.get(self._plan, "")
            if plan == WAIVED or (not plan and row.get(self._end) and not row.get(self._start)):
                self._waivers.append(row)
            elif plan or any(value for name, value in row.items() if name[0] != LINE):
                self._take(row, family, problems)
        result = incoming.copy()
        result["values"] = incoming["values"] | {self._entity: self._taken + plain}
        return result

    def _problem(self, row: Data, complaint: str) -> Problem:
        return about_value(self._plan_field, row[self._plan], row[LINE], complaint)

    def _check_agree(self, rows: list[Data], problems: list[Problem]) -> None:
        for one, other in combinations([row for row in rows if row.get(self._plan)], 2):
            starts = {row.get(self._start, "") for row in (one, other)}
            differ = one[self._plan].casefold() != other[self._plan].casefold()
            if one[OF_LINE] == other[OF_LINE] and differ and (len(starts) == 1 or "" in starts):
                complaint = f"differs from the member's other {one[OF_LINE]} plan for the same days. Keep one."
                problems.append(self._problem(other, complaint))

    def _take(self, row: Data, family: Sequence[Person | None], problems: list[Problem]) -> None:
        plan, line = row.get(self._plan, ""), row[OF_LINE]
        if plan and not self._plan_field.valid_values:
            if _names_no_plan(plan):
                advice = "Give the plan or Waived, or say on the match page what the column holds."
                problems.append(self._problem(row, f"does not name a {line} plan. {advice}"))
            elif may_be_waiver(plan):
                problems.append(self._problem(row, "may be a plan or a waiver. Translate it to a plan, or to Waived."))
            elif line_in(plan) != line:
                row = row | {self._plan: self._code(plan, line, family)}
        if self._line_field:
            row = row | {self._line_field.name: _spelled(self._line_field, line)}
        self._taken.append(row)

    def _code(self, plan: str, line: str, family: Sequence[Person | None]) -> str:
        """As with an 834, a name that two lines share, or that claims would take for medical, follows its line."""
        bare, prefixed = plan.casefold(), f"{CODES[line]} {plan}"
        is_shared = any(row.get(self._plan, "").casefold() == bare and row[OF_LINE] != line for row in self._taken)
        for person in filter(None, family):
            stored = {span.get(self._plan, "").casefold(): span for span in as_rows(person.data.get(self._entity))}
            if prefixed.casefold() in stored:
                return prefixed
            if span := stored.get(bare):
                note = (person.notes or {}).get(self._key(span), {})
                is_own = line_named(note.get("line", "")) in ("", line)
                return plan if is_own and not is_shared else prefixed
        return prefixed if is_shared or (line != MEDICAL_LINE and may_be_medical(plan)) else plan

    def _key(self, row: Data) -> str:
        return span_key(row.get(self._plan, ""), row.get(self._start, ""))

    def first_notes(self) -> Notes | None:
        """The notes of a new member: each span's line, unless the plan's code is the line's own."""
        lines = [(row, CODES[row[OF_LINE]]) for row in self._taken]
        return {self._key(row): {"line": code} for row, code in lines if row.get(self._plan) != code} or None

    def apply(self, spans: Spans, incoming: Incoming, new: set[str]) -> set[str]:
        """End the spans that are waived or replaced. Returns the keys of those that got their end from a waiver."""
        rows = zip(spans.stated(incoming), incoming["values"][self._entity], strict=True)
        lines = {key: row[OF_LINE] for (key, _), row in rows if row.get(OF_LINE)}
        stated, waived = [span for span in spans.spans if spans.key(span) in lines], set[str]()
        for span in stated:
            key = spans.key(span)
            if span[self._plan] != CODES[lines[key]] and (key in new or not spans.benefit_line(span)):
                spans.notes.setdefault(key, {})["line"] = CODES[lines[key]]
        for span in list(spans.spans):
            key = spans.key(span)
            line = lines.get(key) or spans.benefit_line(span)
            if not line and spans.is_own(span) and (self._waivers or new):
                message = "The member has another open plan whose line is not known, so this row may or may not end it."
                self._unsure[key] = Rejection(Meaning.PLAN_CODE, f"{message} List that plan too, or end it first.")
            for other in stated:
                if lines[spans.key(other)] == line and other[self._plan] != span.get(self._plan):
                    self._replace(spans, span, other, line, key in lines)
            for row in self._waivers:
                if row[OF_LINE] == line and self._waive(spans, span, row, key in lines):
                    waived.add(key)
        return waived

    def _replace(self, spans: Spans, span: Data, other: Data, line: str, is_stated: bool) -> None:
        if span.get(self._start, "") <= other[self._start]:
            spans.end_span(span, day_before(other[self._start]), REPLACED)
        elif not is_stated and span[self._start] <= other.get(self._end, NO_END):
            message = f"The member has a later {line} plan, which this one would overlap. Give a later start or an end."
            self._unsure[spans.key(span)] = Rejection(Meaning.COVERAGE_START, message)

    def _waive(self, spans: Spans, span: Data, row: Data, is_stated: bool) -> bool:
        """End a span by a waiver's dates. A start that is not after the span's own may be left from the old plan."""
        began, start, end = span.get(self._start, ""), row.get(self._start, ""), row.get(self._end, "")
        days = [day_before(start)] if began < start < NO_END else []
        if "" < end < NO_END and (not began or end >= day_before(began)):
            days.append(end)
        if days:
            spans.end_span(span, min(days), PLAN_ENDED)
        elif not is_stated:
            line = row[OF_LINE]
            message = f"It ends the member's {line} plan, but does not say on which day."
            advice = f"Give the last covered day as the {line} end date, or the first day without it as the start."
            self._unsure[spans.key(span)] = Rejection(Meaning.COVERAGE_END, f"{message} {advice}")
        return bool(days)

    def check_settled(self, spans: Spans) -> None:
        """Reject the record if it leaves a span in doubt that neither a full file nor the subscriber has ended."""
        for span in spans.spans if self._unsure else ():
            goes_on = spans.is_open(span) and (self._end not in span or spans.has_stated_end(span))
            if goes_on and (rejection := self._unsure.get(spans.key(span))):
                raise rejection


@lru_cache(maxsize=1024)
def _names_no_plan(text: str) -> bool:
    return is_yes(text) or is_tier(text) or bool(_NO_PLAN.fullmatch(text))


@lru_cache(maxsize=64)
def _spelled(field: Field, line: str) -> str:
    """A line as the schema's field for it spells it, or "" if the field does not allow it."""
    return accepted(field.clean, line) or accepted(field.clean, CODES[line])
