"""The fixed choices of revenue protection."""

from enum import IntEnum, StrEnum

MICRO = 1_000_000  # Energy is stored in millionths of a kWh, so that a sum is the same in any order.
WHOLE_DAY = -1  # In place of a reading's time.
HOME_KW = 25  # About what a 100 A supply can carry. Less is possible at any point.


class Quality(IntEnum):
    ACTUAL = 0
    ESTIMATED = 1
    SUSPECT = 2


class EventType(StrEnum):
    COVER_OPENED = "cover-opened"
    REVERSE_FLOW = "reverse-flow"
    OUTAGE = "outage"
    TAMPER = "tamper"  # Any other alarm of interference, such as a magnet or a tilt.
    MOVE_OUT = "move-out"
    MOVE_IN = "move-in"
    METER_EXCHANGE = "meter-exchange"

    @property
    def label(self) -> str:
        return self.replace("-", " ").capitalize()


class DayKind(IntEnum):
    WEEKDAY = 0
    WEEKEND = 1
    HOLIDAY = 2


class TamperType(StrEnum):
    SUSTAINED_DROP = "sustained-drop"
    ZERO_USE = "zero-use"
    INTERMITTENT_ZERO = "intermittent-zero"
    FLAT_OR_CAPPED = "flat-or-capped"
    INACTIVE_USE = "inactive-use"
    REVERSE_FLOW = "reverse-flow"
    METER_EVENT = "meter-event"
    SILENT_METER = "silent-meter"

    @property
    def label(self) -> str:
        return "Use on an inactive point" if self is TamperType.INACTIVE_USE else self.replace("-", " ").capitalize()


# One episode can look like any of these as it goes on, so they share a finding.
LOW_USE = (TamperType.SUSTAINED_DROP, TamperType.ZERO_USE, TamperType.INTERMITTENT_ZERO, TamperType.FLAT_OR_CAPPED)
