"""A member's coverage, as spans that each have a plan, a start and perhaps an end."""

from intake.rules.members.data import as_rows
from intake.rules.members.lines import is_waiver_in_words
from intake.rules.readers.problems import Rejection
from intake.rules.readers.records import LINE, Data, Problem
from intake.rules.schema import Meaning, Schema

NO_END = "9000"  # Payroll systems write 9999-12-31 for none.


def span_key(plan: str, start: str) -> str:
    """The name of a span in its member's notes."""
    return f"{plan} {start}"


class Coverage:
    """A copy of one member's spans. Dates are ISO, so they compare as text."""

    def __init__(self, schema: Schema, data: Data) -> None:
        assert schema.coverage
        self.data, self.entity = data, schema.coverage.name
        self.plan = schema.by_meaning[Meaning.PLAN_CODE].name
        self.start = schema.by_meaning[Meaning.COVERAGE_START].name
        self.end = schema.coverage_end.name if schema.coverage_end else ""
        self.spans = [dict(span) for span in as_rows(data.get(self.entity))]

    def key(self, span: Data) -> str:
        return span_key(span.get(self.plan, ""), span.get(self.start, ""))

    def set_end(self, span: Data, day: str) -> None:
        if not self.end:
            raise Rejection(Meaning.PLAN_CODE, "The profile has no field with the meaning CoverageEnd to end it with.")
        span[self.end] = day

    def result(self) -> Data:
        data = self.data | {self.entity: self.spans}
        if not self.spans:
            del data[self.entity]
        return data

    def of(self, plan: str) -> list[Data]:
        plan = plan.casefold()
        spans = [span for span in self.spans if span.get(self.plan, "").casefold() == plan]
        return sorted(spans, key=lambda span: span.get(self.start, "")) if len(spans) > 1 else spans

    def plans(self) -> set[str]:
        return {span.get(self.plan, "") for span in self.spans}

    def put(self, plan: str, start: str, end: str) -> Data:
        spans = self.of(plan)
        if start:
            spans = [span for span in spans if span.get(self.start) == start]
        if not spans:
            if not start:
                raise Rejection(Meaning.COVERAGE_START, "The member lacks this plan, and it has no start (DTP*348).")
            spans = [{self.plan: plan, self.start: start}]
            self.spans += spans
        if end:
            self.set_end(spans[-1], end)
        if "" < spans[-1].get(self.end, "") < spans[-1].get(self.start, ""):
            raise Rejection(Meaning.COVERAGE_END, "The coverage would end before it starts.")
        return spans[-1]

    def reinstate(self, plan: str, day: str) -> None:
        """Reinstate a plan. From a day after the plan ended, a new span begins; else its latest loses its end."""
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


def check_plans(schema: Schema, values: Data, line: int, problems: list[Problem]) -> None:
    """Reject a word for no plan, such as Waived, that would start coverage, unless the schema lists it as a plan."""
    plan, end = schema.plan_code, schema.coverage_end
    if plan is None or plan.valid_values:
        return
    for stated in values.get(plan.entities[0], ()):
        if is_waiver_in_words(stated.get(plan.name, "")) and not (end and stated.get(end.name)):
            message = "It says that the member takes no plan. Leave the plan and its dates empty, or end the old plan."
            problems.append(Problem(stated.get(LINE + plan.name, stated.get(LINE, line)), plan.path, message))


def check_spans(schema: Schema, data: Data, values: Data, line: int, problems: list[Problem]) -> None:
    """Reject a record whose values make coverage end before it starts."""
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
