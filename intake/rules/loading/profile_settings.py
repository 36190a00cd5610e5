"""What a profile says about its files, beside their layout."""

from collections.abc import Sequence
from typing import NamedTuple


class ProfileSettings(NamedTuple):
    replacing_plans: Sequence[Sequence[str]] = ()
    subscriber_above: bool = False
    ending_percent: int = 10
    ending_least: int = 5
    rejected_percent: int = 20
    rejected_least: int = 20
