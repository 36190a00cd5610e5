"""The end of a member's employment. It ends no coverage, which may run to the month's end, or on under COBRA."""

from intake.rules.definitions.constraints import accepted
from intake.rules.members.coverage import NO_END, Coverage
from intake.rules.members.data import value_of
from intake.rules.readers.records import Data
from intake.rules.schema import Meaning, Schema


def leaves_covered(schema: Schema, before: Data, after: Data) -> bool:
    """Whether a record ends employment, while coverage from that employment has no end and is not COBRA."""
    field, cobra = schema.by_meaning.get(Meaning.EMPLOYMENT_END), schema.by_meaning.get(Meaning.COBRA)
    day = value_of(after, field)
    if not ("" < day < NO_END and day != value_of(before, field) and schema.coverage):
        return False
    coverage = Coverage(schema, after)
    return any(
        span.get(coverage.start, "") <= day
        and span.get(coverage.end, NO_END) >= NO_END
        and not (cobra and span.get(cobra.name) == accepted(cobra.clean, "Yes"))
        for span in coverage.spans
    )
