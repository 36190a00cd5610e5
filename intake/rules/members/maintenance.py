"""What an 834's maintenance codes do to a member's coverage."""

from intake.rules.definitions.constraints import accepted
from intake.rules.members.coverage import NO_END
from intake.rules.members.spans import MEMBER_ENDED, PLAN_ENDED, STATING, Spans
from intake.rules.readers.problems import ENDS_EARLIER, Rejection
from intake.rules.readers.records import Data, Maintenance, PlanEvent, Problem
from intake.rules.schema import Meaning


def check_has_end(maintenance: Maintenance, line: int, problems: list[Problem]) -> None:
    ends_a_plan = any(event["end"] or event["action"] in ("end", "delete") for event in maintenance["plans"])
    if maintenance["action"] == "end" and not (maintenance["end"] or ends_a_plan):
        problems.append(Problem(line, "", "It ends the member (INS03 024), but gives no date (DTP*357)."))


def maintain(spans: Spans, maintenance: Maintenance, line: int, problems: list[Problem]) -> None:
    where, with_own_date = line, []
    try:
        if maintenance["end"]:
            _take_back_termination(spans, maintenance)
        for event in maintenance["plans"]:
            where = event["line"]
            with_own_date += _apply(spans, event, maintenance)
        where = line
        if maintenance["action"] == "reinstate" and not maintenance["plans"]:
            _reinstate_member(spans, maintenance)
        for span in list(spans.spans) if maintenance["end"] else ():
            if not any(span is each for each in with_own_date):
                spans.end_span(span, maintenance["end"], MEMBER_ENDED)
        if maintenance.get("continuation") == "cobra" and not maintenance["plans"] and maintenance["action"] != "end":
            _mark_cobra(spans)
        if "" < maintenance["end"] < NO_END:
            _check_not_ended_earlier(spans, maintenance)
    except Rejection as error:
        problems.append(Problem(where, spans.schema.by_meaning[error.meaning].path, error.message, code=error.code))


def _mark_cobra(spans: Spans) -> None:
    """A record that continues a member under COBRA and names no plan speaks of the coverage that runs longest."""
    field = spans.schema.by_meaning.get(Meaning.COBRA)
    if field and (yes := accepted(field.clean, "Yes")):
        last = max((span.get(spans.end, NO_END) for span in spans.spans), default=NO_END)
        for span in spans.spans:
            if span.get(spans.end, NO_END) == last:
                span[field.name] = yes


def _check_not_ended_earlier(spans: Spans, maintenance: Maintenance) -> None:
    """Reject a termination that is later than a stated end: either the end has moved, or the plan was dropped early."""
    last = max((span.get(spans.end, NO_END) for span in spans.spans), default=NO_END)
    if last >= maintenance["end"] or any(e["end"] == last or e["action"] == "delete" for e in maintenance["plans"]):
        return
    if any(day > last for _, day in spans.ended_for(MEMBER_ENDED, PLAN_ENDED)):  # It cancels later coverage.
        return
    if any(span[spans.end] == last and spans.has_stated_end(span) for span in spans.spans):
        message = "All of the member's coverage already ends before this termination (DTP*357)."
        advice = "To move a plan's end, give the new day as its DTP*349. If the earlier end is right, dismiss this."
        raise Rejection(Meaning.COVERAGE_END, f"{message} {advice}", ENDS_EARLIER)


def _take_back_termination(spans: Spans, maintenance: Maintenance) -> None:
    """Undo the termination that this one corrects, unless coverage has started since. COBRA renews only its plans."""
    elected = {event["plan"] for event in maintenance["plans"] if event["action"] in STATING}
    last_start = max((span.get(spans.start, "") for span in spans.spans), default="")
    for span, day in spans.ended_for(MEMBER_ENDED):
        if last_start <= day and (maintenance["action"] == "end" or not elected or span[spans.plan] in elected):
            spans.take_back(span)


def _reinstate_member(spans: Spans, maintenance: Maintenance) -> None:
    if not spans.spans:
        raise Rejection(Meaning.PLAN_CODE, "It reinstates a member who has had no coverage. Give the plan in an HD.")
    for plan in spans.ended_last():
        spans.reinstate(plan, maintenance["effective"] or maintenance["start"])


def _apply(spans: Spans, event: PlanEvent, maintenance: Maintenance) -> list[Data]:
    """Apply one HD loop. Returns the spans that the member's own end date must leave alone."""
    plan, action = event["plan"], event["action"]
    if not plan:
        raise Rejection(Meaning.PLAN_CODE, "The HD segment names no plan.")
    if action == "end":
        return _end_plan(spans, event, maintenance)
    if action == "delete":
        _delete(spans, event)
        return []
    if action == "reinstate":
        spans.reinstate(plan, event["start"] or event["effective"] or maintenance["effective"])
        span = spans.put(plan, "", event["end"])
    else:
        span = spans.put(plan, event["start"] or ("" if spans.of(plan) else event["effective"]), event["end"])
        _check_not_added_again(spans, span, event, maintenance)
    span.update(event.get("details", {}))
    if insurance_line := event.get("insurance_line"):
        spans.note_line(span, insurance_line)
    return [span] if _outlasts_member(event, maintenance) else []


def _check_not_added_again(spans: Spans, span: Data, event: PlanEvent, maintenance: Maintenance) -> None:
    """Reject terminated coverage that is added with its old start: it may be a reinstatement or a stale record."""
    if event["action"] != "add" or event["end"] or maintenance["end"] or spans.end not in span:
        return
    if any(span is each for each, _ in spans.ended_for(MEMBER_ENDED, PLAN_ENDED)):
        message = "It adds coverage that has been terminated, with the same start. Reinstate it, or give a new start."
        raise Rejection(Meaning.COVERAGE_START, message)


def _outlasts_member(event: PlanEvent, maintenance: Maintenance) -> bool:
    """Whether coverage that a record states goes on past the same record's DTP*357."""
    if not "" < maintenance["end"] < event["start"]:
        return maintenance["action"] == "end" and "" < event["end"] < NO_END
    if event["action"] in ("add", "reinstate") or maintenance["start"] > maintenance["end"]:
        return True
    if maintenance["action"] == "end":
        return False
    raise Rejection(Meaning.COVERAGE_START, "The plan starts (DTP*348) after the member's end (DTP*357). Correct one.")


def _delete(spans: Spans, event: PlanEvent) -> None:
    if not spans.of(event["plan"]):
        raise Rejection(Meaning.PLAN_CODE, "It would delete a plan that the member does not have.")
    named = [span for span in spans.of(event["plan"]) if event["start"] in ("", span.get(spans.start))]
    if not named:
        raise Rejection(Meaning.COVERAGE_START, "It would delete coverage with a start that the member's lacks.")
    spans.spans.remove(named[-1])


def _end_plan(spans: Spans, event: PlanEvent, maintenance: Maintenance) -> list[Data]:
    plan, day = event["plan"], event["end"] or maintenance["end"]
    if event["end"]:
        _take_back_ending(spans, event)
    cancelled = [span for span, _ in spans.ended_for(MEMBER_ENDED, PLAN_ENDED) if span[spans.plan] == plan]
    if not (spans.of(plan) or cancelled):
        raise Rejection(Meaning.PLAN_CODE, "It would end a plan that the member does not have.")
    if not day:
        raise Rejection(Meaning.COVERAGE_END, "It ends a plan (HD01 024), but gives no date (DTP*349).")
    ended = _named(spans, event, day, maintenance)
    if event["start"] and not (ended or maintenance["end"]):
        raise Rejection(Meaning.COVERAGE_START, "It would end coverage for dates on which the member has none.")
    with_member = day == maintenance["end"] or (maintenance["action"] == "end" and not maintenance["end"])
    for span in ended:
        if event["end"] and span.get(spans.end, NO_END) < day and _is_corrected(spans, span, event):
            spans.set_end(span, day)
        spans.end_span(span, day, MEMBER_ENDED if with_member else PLAN_ENDED)
    return ended


def _is_corrected(spans: Spans, span: Data, event: PlanEvent) -> bool:
    """Whether a later DTP*349 moves the span's end. With no DTP*348, only the plan's last stated end moves."""
    if event["start"]:
        return span.get(spans.start) == event["start"]
    return span is spans.of(event["plan"])[-1] and not spans.has_inferred_end(span)


def _take_back_ending(spans: Spans, event: PlanEvent) -> None:
    last_start = max((span.get(spans.start, "") for span in spans.of(event["plan"])), default="")
    for span, day in spans.ended_for(MEMBER_ENDED, PLAN_ENDED):
        is_meant = span.get(spans.start) == event["start"] if event["start"] else last_start <= day
        if span[spans.plan] == event["plan"] and is_meant:
            spans.take_back(span)


def _named(spans: Spans, event: PlanEvent, day: str, maintenance: Maintenance) -> list[Data]:
    """The spans to end: the one with the event's start, else those in force, or with no start all but new ones."""
    own, start = spans.of(event["plan"]), event["start"]
    if exact := [span for span in own if span.get(spans.start) == start]:
        return exact
    if start:
        first, last = sorted((start, day))
        return [span for span in own if span.get(spans.start, "") <= last and span.get(spans.end, NO_END) >= first]
    added = {
        each["start"] for each in maintenance["plans"] if each["plan"] == event["plan"] and each["action"] in STATING
    }
    return [span for span in own if span.get(spans.start, "") <= day or span[spans.start] not in added]
