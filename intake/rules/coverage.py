"""What an 834's maintenance codes do to a member's coverage."""

from collections.abc import Collection

from intake.rules.members import as_rows
from intake.rules.records import LINE, Data, Maintenance, PlanEvent, Problem
from intake.rules.schema import Meaning, Schema


class Unworkable(Exception):
    def __init__(self, meaning: Meaning, message: str) -> None:
        self.meaning, self.message = meaning, message


class Coverage:
    """A copy of one member's spans. Dates are ISO, so they compare as text."""

    def __init__(self, schema: Schema, data: Data) -> None:
        assert schema.coverage
        self.data, self.entity = data, schema.coverage.name
        self.plan = schema.by_meaning[Meaning.PLAN_CODE].name
        self.start = schema.by_meaning[Meaning.COVERAGE_START].name
        self._end = schema.coverage_end
        self.spans = [dict(span) for span in as_rows(data.get(self.entity))]

    @property
    def end(self) -> str:
        if self._end is None:
            raise Unworkable(Meaning.PLAN_CODE, "The profile has no field with the meaning CoverageEnd to end it with.")
        return self._end.name

    def result(self) -> Data:
        data = self.data | {self.entity: self.spans}
        if not self.spans:
            del data[self.entity]
        return data

    def of(self, plan: str) -> list[Data]:
        spans = [span for span in self.spans if span.get(self.plan) == plan]
        return sorted(spans, key=lambda span: span.get(self.start, ""))

    def plans(self) -> set[str]:
        return {span.get(self.plan, "") for span in self.spans}

    def end_on(self, day: str, plans: Collection[str]) -> None:
        """What would run past the day ends on it. What would start after it is cancelled."""
        self.spans = [
            span for span in self.spans if span.get(self.plan) not in plans or span.get(self.start, "") <= day
        ]
        for span in self.spans:
            if span.get(self.plan) in plans:
                span[self.end] = min(span.get(self.end, day), day)

    def put(self, plan: str, start: str, end: str) -> None:
        spans = self.of(plan)
        if start:
            spans = [span for span in spans if span.get(self.start) == start]
        if not spans:
            if not start:
                raise Unworkable(Meaning.COVERAGE_START, "The member lacks this plan, and it has no start (DTP*348).")
            spans = [{self.plan: plan, self.start: start}]
            self.spans += spans
        if end:
            spans[-1][self.end] = end
        if self._end and "" < spans[-1].get(self.end, "") < spans[-1].get(self.start, ""):
            raise Unworkable(Meaning.COVERAGE_END, "The coverage would end before it starts.")

    def reinstate(self, plan: str, day: str) -> None:
        """From a day after the plan ended, a new span begins. Otherwise the latest one loses its end."""
        begun = [span for span in self.of(plan) if not day or span.get(self.start, "") <= day]
        if begun and begun[-1].get(self.end, day) >= day:
            begun[-1].pop(self.end, None)
        else:
            self.put(plan, day, "")

    def ended_last(self) -> list[str]:
        """The plans that the member's latest ending took away, if none is open."""
        ends = {plan: self.of(plan)[-1].get(self.end) for plan in sorted(self.plans()) if self.of(plan)}
        latest = max(filter(None, ends.values()), default=None) if all(ends.values()) else None
        return [plan for plan, end in ends.items() if end and end == latest]


def ended(schema: Schema, data: Data, day: str) -> Data:
    if schema.coverage_end is None:
        return data
    coverage = Coverage(schema, data)
    coverage.end_on(day, coverage.plans())
    return coverage.result()


def cut(schema: Schema, data: Data, day: str) -> Data:
    """As `ended`, but coverage that starts after the day stays."""
    if schema.coverage_end is None:
        return data
    coverage = Coverage(schema, data)
    later = [span for span in coverage.spans if span.get(coverage.start, "") > day]
    coverage.end_on(day, coverage.plans())
    coverage.spans += later
    return coverage.result()


def maintained(schema: Schema, data: Data, maintenance: Maintenance, line: int, problems: list[Problem]) -> Data:
    if maintenance["action"] == "end" and not maintenance["end"] and not maintenance["plans"]:
        problems.append(Problem(line, "", "It ends the member (INS03 024), but gives no date (DTP*357)."))
    elif maintenance["action"] != "end" and maintenance["end"]:
        problems.append(Problem(line, "", "Its end date (DTP*357) ends nothing, since INS03 is not 024.", True))
    if schema.coverage is None:
        return data
    coverage, where = Coverage(schema, data), line
    try:
        for event in maintenance["plans"]:
            where = event["line"]
            _apply(coverage, event, maintenance)
        where = line
        _apply_to_member(coverage, maintenance)
    except Unworkable as error:
        problems.append(Problem(where, schema.by_meaning[error.meaning].path, error.message))
    return coverage.result()


def _apply_to_member(coverage: Coverage, maintenance: Maintenance) -> None:
    if maintenance["action"] == "end" and maintenance["end"]:
        with_own_date = {event["plan"] for event in maintenance["plans"] if event["end"]}
        coverage.end_on(maintenance["end"], coverage.plans() - with_own_date)
    elif maintenance["action"] == "reinstate" and not maintenance["plans"]:
        for plan in coverage.ended_last():
            coverage.reinstate(plan, maintenance["effective"] or maintenance["start"])


def _apply(coverage: Coverage, event: PlanEvent, maintenance: Maintenance) -> None:
    plan, action = event["plan"], event["action"]
    if not plan:
        raise Unworkable(Meaning.PLAN_CODE, "The HD segment names no plan.")
    if action in ("end", "delete") and not coverage.of(plan):
        raise Unworkable(Meaning.PLAN_CODE, f"It would {action} a plan that the member does not have.")
    if action == "end":
        if not (day := event["end"] or maintenance["end"]):
            raise Unworkable(Meaning.COVERAGE_END, "It ends a plan (HD01 024), but gives no date (DTP*349).")
        coverage.end_on(day, [plan])
    elif action == "delete":
        named = [span for span in coverage.of(plan) if event["start"] in ("", span.get(coverage.start))]
        if not named:
            raise Unworkable(Meaning.COVERAGE_START, "It would delete coverage with a start that the member's lacks.")
        coverage.spans.remove(named[-1])
    elif action == "reinstate":
        coverage.reinstate(plan, event["start"] or event["effective"] or maintenance["effective"])
        coverage.put(plan, "", event["end"])
    else:
        coverage.put(plan, event["start"] or ("" if coverage.of(plan) else event["effective"]), event["end"])


def check_spans(schema: Schema, data: Data, values: Data, line: int, problems: list[Problem]) -> None:
    """Coverage that a record's values touch must not end before it starts."""
    end = schema.coverage_end
    if end is None:
        return
    for span in as_rows(data.get(end.entities[0])):
        if end.name not in span:
            continue
        start = schema.by_meaning[Meaning.COVERAGE_START]
        if span[end.name] < span.get(start.name, ""):
            for stated in values.get(end.entities[0], ()):
                if stated.get(end.name) == span[end.name]:
                    where = stated.get(LINE + end.name, stated.get(LINE, line))
                    year = span[end.name][:4]
                    read_as = f" Its end is read as in {year}. Leave it empty for none." * (year == "1999")
                    problems.append(Problem(where, end.path, f"The coverage would end before it starts.{read_as}"))
                    break
