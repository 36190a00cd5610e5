"""An 834's ending that is marked as a cancellation: the coverage never took effect.

Exchanges end such coverage on its first day, which as a plain ending would leave that day covered.
"""

from intake.rules.members.spans import FOLLOWED, MEMBER_ENDED, PLAN_ENDED, Spans, day_before
from intake.rules.readers.problems import Rejection
from intake.rules.readers.records import Incoming, PlanEvent
from intake.rules.schema import Meaning


def backdated(incoming: Incoming, spans: Spans) -> Incoming:
    """The record, with each of a cancellation's ends on the day before the coverage would have started."""
    maintenance = incoming.get("maintenance")
    if maintenance is None or not maintenance.get("cancellation"):
        return incoming
    ends_member = maintenance["action"] == "end" or bool(maintenance["end"])
    ending = ("end", "change", "audit") if ends_member else ("end",)
    events: list[PlanEvent] = []
    starts = []
    for event in maintenance["plans"]:
        if event["action"] in ending and (day := event["end"] or maintenance["end"]):
            starts.append(start := event["start"] or _last_start(spans, event["plan"]))
            events.append({**event, "action": "end", "end": _before(start, day)})
        else:
            events.append(event)
    end = maintenance["end"]
    if end and not starts:
        end = _before(_last_start(spans), end)
    elif end and end in starts:
        end = day_before(end)
    return {**incoming, "maintenance": {**maintenance, "end": end, "plans": events}}


def _last_start(spans: Spans, plan: str = "") -> str:
    """The latest start of a plan, or of any. Cancelled spans count, so that a repeat brings none of them back."""
    known = [*spans.spans, *(span for span, _ in spans.ended_for(MEMBER_ENDED, PLAN_ENDED, FOLLOWED))]
    return str(max((span.get(spans.start, "") for span in known if plan in ("", span.get(spans.plan))), default=""))


def _before(start: str, day: str) -> str:
    if "" < start < day:
        message = "It is marked as a cancellation, but ends the coverage after its first day."
        raise Rejection(Meaning.COVERAGE_END, f"{message} End it on its first day, or take the mark away.")
    return day_before(day) if day == start else day
