"""What an 834's envelopes and the header of each set say about the file."""

import re
from datetime import date

from formats.quoting import shortened
from formats.x12.envelopes import fault
from formats.x12.reader import Segment
from intake.rules.readers.records import Envelope, Header, Sponsor
from intake.rules.readers.x12.parts import Loop, why_it_stops

GUIDE = "005010X220"
MOST_SPONSORS = 1000

_MEMBER_TAGS = {"NM1", "DMG", "HD"}
_VERIFY, _REPLACE, _INFORMATION_COPY = "4", "RX", "22"


class HeaderReader:
    """Takes the segments that stand outside the INS loops, and fills in `header`."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._envelope = header.envelope = Envelope(test=False, purpose="", first_made="", last_made="", sponsors=[])
        self._agreed: dict[str, object] = {}
        self._group: Segment | None = None
        self._set: dict[str, Segment] = {}  # By tag and qualifier.

    def take(self, segment: Segment) -> None:
        tag = segment.tag
        if tag in _MEMBER_TAGS:
            raise fault(segment, f"A member's {tag} segment has no INS before it.")
        if cause := why_it_stops(Loop.HEADER, segment):
            raise fault(segment, cause)
        if tag == "ISA":
            self._envelope["test"] = segment.value(15) == "T"
            self._agree(segment, "ISA15 makes one interchange a test and another real.", self._envelope["test"])
        elif tag == "GS":
            self._group = segment
        elif tag == "ST" and self._group:
            _check_kind(self._group, segment)
            self._set = {"ST": segment}
        else:
            name = tag if tag == "BGN" else f"{tag}*{segment.value(1)}"
            first = self._set.setdefault(name, segment)
            if name in ("BGN", "REF*38", "DTP*007", "N1*P5") and first.elements != segment.elements:
                raise fault(segment, f"{name} is given twice in one set.")

    def end_header(self) -> None:
        """Read the header's segments. Call it at a set's first INS, or at the end of a set that has none."""
        if "BGN" not in self._set:
            raise fault(self._set["ST"], "The set has no BGN segment, which says what it is for.")
        self._read_purpose(self._set["BGN"])
        self._read_made(self._set["BGN"])
        self._read_sponsor(self._set.get("N1*P5"), self._set.get("REF*38"))
        if effective := self._set.get("DTP*007"):
            self._header.as_of = _day(effective, 3)
        if effective and self._header.full:
            self._agree(effective, "DTP*007 gives the sets of a full file different dates.", self._header.as_of)

    def end_set(self, members: int) -> None:
        total = self._set.get("QTY*TO")
        if total and total.value(2).lstrip("0") != str(members).lstrip("0"):
            raise fault(total, f"QTY*TO differs from the number of members in the set, which is {members}.")

    def _agree(self, segment: Segment, complaint: str, value: object) -> None:
        if self._agreed.setdefault(complaint, value) != value:
            raise fault(segment, complaint)

    def _read_purpose(self, bgn: Segment) -> None:
        if not (action := bgn.value(8)):
            raise fault(bgn, "BGN08 is empty. It must say change (2), verify (4) or replace (RX).")
        self._header.full = action in (_VERIFY, _REPLACE)
        self._agree(bgn, "BGN08 makes one set a full file and another a changes file.", self._header.full)
        purpose = "copy" if bgn.value(1) == _INFORMATION_COPY else "verify" if action == _VERIFY else ""
        self._envelope["purpose"] = purpose
        self._agree(bgn, "BGN asks for one set to be applied, and for another only to be compared.", purpose)

    def _read_made(self, bgn: Segment) -> None:
        time = bgn.value(4)
        if not re.fullmatch(r"(([01][0-9]|2[0-3])[0-5][0-9]([0-5][0-9]{1,3})?)?", time):
            raise fault(bgn, "BGN04 does not hold a time, such as 0930.")
        time = time.ljust(6, "0")
        made, envelope = f"{_day(bgn, 3)} {time[:2]}:{time[2:4]}:{time[4:6]}", self._envelope
        envelope["first_made"] = min(envelope["first_made"] or made, made)
        envelope["last_made"] = max(envelope["last_made"], made)

    def _read_sponsor(self, named: Segment | None, policy: Segment | None) -> None:
        name, number = (shortened(named.value(each)) if named else "" for each in (2, 4))
        sponsor = Sponsor(name=name, id=number, policy=shortened(policy.value(2)) if policy else "")
        if sponsor not in (sponsors := self._envelope["sponsors"]):
            sponsors.append(sponsor)
        if len(sponsors) > MOST_SPONSORS:
            raise fault(self._set["ST"], f"The file has more than {MOST_SPONSORS:,} sponsors or policies, the limit.")


def _day(segment: Segment, number: int) -> date:
    text = segment.value(number)
    try:
        if not re.fullmatch(r"(19|2[0-9])[0-9]{6}", text):
            raise ValueError
        return date.fromisoformat(text)
    except ValueError:
        raise fault(segment, f"{segment.tag}{number:02} does not hold a date, such as 20260131.") from None


def _check_kind(group: Segment, start: Segment) -> None:
    kind = start.value(1)
    if kind != "834":
        named = f"an X12 {kind}" if re.fullmatch(r"[0-9]{3}", kind) else "another kind of X12"
        raise fault(start, f"This is {named}, and enrollment needs an 834.")
    for segment, version in ((group, group.value(8)), (start, start.value(3) or GUIDE)):
        if not version.upper().startswith(GUIDE):
            named = version if re.fullmatch(r"00[0-9]{4}(X\w{3,5})?", version) else "unknown"
            raise fault(segment, f"The version of this 834 is {named}, and only {GUIDE}A1 can be read.")
