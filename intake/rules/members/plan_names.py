"""Which of a member's plans a record means.

A plan's code is the same in any letter case, and keeps the spelling that the family has. An 834 describes a plan in
HD04, and may use one description for several lines of coverage (HD03). One line then has the bare description as its
code, and each other has its line in front: PPO, and DEN PPO.
"""

import re
from collections.abc import Sequence

from formats.values import Invalid
from intake.rules.members.lines import CODES, MEDICAL_CODES, OF_LINE
from intake.rules.members.spans import Spans
from intake.rules.readers.problems import Rejection
from intake.rules.readers.records import Data, Incoming, PlanEvent
from intake.rules.schema import Meaning

_OTHER_LINES = {"DEN", "DCP", "VIS", "PDG", "MOD", "LTC", "LTD", "STD"}
# Words that grade a plan of any line, so a description that has no others may be another family's medical plan too.
_GRADE_WORDS = (
    "BRONZE SILVER GOLD PLATINUM BASE BASIC CORE STANDARD VALUE PLUS SELECT CHOICE ENHANCED PREMIER PREMIUM HIGH MID "
    "LOW BUY UP BUYUP HDHP PLAN OPTION"
)
_GRADES = MEDICAL_CODES.union(_GRADE_WORDS.split())


def resolved(incoming: Incoming, spans: Spans, subscribers: Spans | None) -> Incoming:
    """The record, with each plan under the code that its member has, or is to have."""
    family = [spans, subscribers] if subscribers else [spans]
    spellings = {plan.casefold(): plan for each in reversed(family) for plan in sorted(each.plans())}

    def spelled(plan: str, start: str) -> str:
        stored = [span[spans.plan] for span in spans.of(plan) if span.get(spans.start) == start]
        return plan if plan in stored else next(iter(stored), spellings.setdefault(plan.casefold(), plan))

    def respelled(row: Data) -> Data:
        if not row.get(spans.plan):
            return row
        if row.get(OF_LINE) in CODES and spans.of(prefixed := f"{CODES[row[OF_LINE]]} {row[spans.plan]}"):
            row = row | {spans.plan: prefixed}
        row = _with_start(row, spans)
        return row | {spans.plan: spelled(row[spans.plan], row.get(spans.start, ""))}

    result = incoming.copy()
    if rows := incoming["values"].get(spans.entity):
        result["values"] = incoming["values"] | {spans.entity: list(map(respelled, rows))}
    if maintenance := incoming.get("maintenance"):
        events = maintenance["plans"]
        named: list[PlanEvent] = [
            {**each, "plan": spelled(_code(each, events, family), each["start"])} for each in events
        ]
        result["maintenance"] = {**maintenance, "plans": named}
    return result


def _with_start(row: Data, spans: Spans) -> Data:
    """A row that gives a plan an end and no start means the plan's latest span, if that has begun by then."""
    if row.get(spans.start) or not row.get(spans.end) or spans.schema.by_meaning[Meaning.COVERAGE_START].default:
        return row
    starts = [span.get(spans.start, "") for span in spans.of(row[spans.plan])]
    return row | {spans.start: starts[-1]} if starts and starts[-1] <= row[spans.end] else row


def _code(event: PlanEvent, events: Sequence[PlanEvent], family: Sequence[Spans]) -> str:
    plan, line, own = event["plan"], event.get("insurance_line"), family[0]
    if not line:
        return plan if event["action"] == "add" or own.of(plan) else _plan_of_line(own, plan)
    code = f"{line} {plan}"
    if not own.of(code) and _has_bare_code(line, plan, events, family):
        return plan
    try:
        return own.schema.by_meaning[Meaning.PLAN_CODE].clean(code, [])
    except Invalid as error:
        message = f"HD04 also describes another line of coverage, so this plan's code starts with {line}. That {error}"
        raise Rejection(Meaning.PLAN_CODE, message) from None


def _has_bare_code(line: str, plan: str, events: Sequence[PlanEvent], family: Sequence[Spans]) -> bool:
    for spans in family:
        if owner := next(filter(None, map(spans.line_of, spans.of(plan))), None):
            return owner == line
    if plan.upper() in _OTHER_LINES or (line not in MEDICAL_CODES and may_be_medical(plan)):
        return False
    lines = [each.get("insurance_line", "") for each in events if each["plan"].casefold() == plan.casefold()]
    return line == min(lines, key=lambda each: (each not in MEDICAL_CODES, each))


def may_be_medical(description: str) -> bool:
    """Whether a description, such as GOLD or PPO 500, could be a medical plan's, which claims would take it for."""
    words = re.findall(r"[A-Z]{2,}", description.upper())
    return bool(words) and _GRADES.issuperset(words)


def _plan_of_line(spans: Spans, line: str) -> str:
    """The member's latest plan in a line of coverage, which is what an HD with no description means."""
    own = [span for span in spans.spans if spans.line_of(span) == line.upper()]
    plans = {span[spans.plan] for span in own if spans.end not in span} or {
        span[spans.plan] for span in sorted(own, key=lambda span: span[spans.end])[-1:]
    }
    if len(plans) > 1:
        raise Rejection(Meaning.PLAN_CODE, "The member has several plans in this line. Say which, in HD04.")
    return str(plans.pop()) if plans else line
