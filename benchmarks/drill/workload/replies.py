"""Makes the files that Sluice sends back comparable between two databases."""

import re
from datetime import timedelta

from django.utils import timezone

from engine.files.storage import open_stored
from engine.models import StoredFile

# In X12: times, and the numbers that go to whichever worker asks first, by segment and element.
_BY_CHANCE = {"ISA": (9, 10, 13), "GS": (4, 5, 6), "ST": (2,), "BHT": (3, 5), "SE": (2,), "GE": (2,), "IEA": (2,)}
_NUMBERS = r"(?<=TRN\*1\*)\d+|(?<=FB:)\d+|(?<=<GroupId>file-)\d+"


def comparable(stored: StoredFile) -> str:
    """A reply or an 835, without its ids, its control and trace numbers, and the time at which it was made."""
    today = timezone.localdate()
    days = "|".join(f"{day:%Y-?%m-?%d}" for day in (today, today - timedelta(1)))
    text = re.sub(rf"\b({days})\b|{_NUMBERS}", "", open_stored(stored).read().decode())
    segments = (segment.strip().split("*") for segment in text.split("~"))
    return "~".join(
        "*".join("" if at in _BY_CHANCE.get(elements[0], ()) else each for at, each in enumerate(elements))
        for elements in segments
    )
