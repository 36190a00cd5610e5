"""Checks the claims of one claim range, each with the provider, subscriber and patient loops above it."""

from decimal import Decimal
from functools import reduce
from operator import getitem
from typing import Any, BinaryIO, cast

from msgspec import Struct

from claims.rules.x12.checking.balancing import Lines
from claims.rules.x12.checking.envelopes import MAX_SHOWN
from claims.rules.x12.checking.states import LOST, start_of
from claims.rules.x12.checking.walking import walk
from claims.rules.x12.guides.elements import cents
from claims.rules.x12.guides.loops import LOOP_IDS, SERVICES, loops_of
from claims.rules.x12.splitting.claim_ranges import Place
from claims.rules.x12.splitting.outline import DEPTHS, ENVELOPE, blocks_in, hl_numbers
from claims.rules.x12.values import Block, Checked, CheckedClaim, Fault, Finding, Found, Level, has_errors, is_rejected
from formats.x12.chunks import ELEMENT, Chunk, Span, chunk_at
from formats.x12.reader import Delimiters

MAX_CLAIMS_IN_LOOP = 100
MAX_LOOSE = 100  # The most faults that are kept between one claim and the next.

_ABOVE: dict[Level, Level] = {"subscriber": "provider", "patient": "subscriber", "claim": "subscriber"}
_NEEDED: dict[Level, Level] = {"header": "provider", "provider": "subscriber", "patient": "claim"}
_ANY_PROVIDER, _ANY_CHILD = f"HL{ELEMENT}1{ELEMENT}{ELEMENT}", f"HL{ELEMENT}2{ELEMENT}1{ELEMENT}"
_FIRST_LINE = f"LX{ELEMENT}1"


def check(stream: BinaryIO, place: dict[str, Any], outer: list[Fault]) -> Checked:
    return _Checker(cast(Place, place), outer).check(stream)


class _Scope(Struct):
    """An open loop, or the header."""

    level: Level
    depth: int
    number: int | None  # Its HL01.
    count: int  # What its HL01 should be.
    blocks: list[Block]  # With those of the loops above.
    faults: list[Fault]  # With those of the loops above.
    own: list[Fault]
    chunk: Chunk
    last_index: int
    claims: int = 0
    filled: bool = False  # A loop or a claim stands under this loop.
    claimed: bool = False  # A claim stands under this loop, at any depth.


class _Checker:
    def __init__(self, place: Place, outer: list[Fault]) -> None:
        self._place, self._outer = place, outer
        self._loops = loops_of(place["claim_type"])
        self._starts = {level: start_of(loop) for level, loop in self._loops.items()}
        self._lines = Lines(SERVICES[place["claim_type"]])
        self._scopes: list[_Scope] = []
        self._claims: list[CheckedClaim] = []
        self._loose: list[Fault] = []
        self._loose_room = 0  # The inherited loops' loose faults are reported by the range that holds them.
        self._count = 0
        self._previous: int | None = 0

    def check(self, stream: BinaryIO) -> Checked:
        place = self._place
        delimiters = Delimiters(*place["delimiters"])
        for inherited in place["inherited"]:
            chunk = chunk_at(stream, Span(*inherited["span"]), delimiters)
            self._count, self._previous = inherited["count"], inherited["previous"]
            self._loop(inherited["level"], chunk, 0, len(chunk.text), 0)
        if self._scopes:
            self._scopes[-1].claims = place["siblings"]
        self._loose_room = MAX_LOOSE
        chunk, index = chunk_at(stream, Span(*place["span"]), delimiters), 0
        for level, start, end in blocks_in(chunk.plain):
            if level == "claim":
                index += self._claim(chunk, start, end, index)
            else:
                index += self._loop("header" if level == ENVELOPE else level, chunk, start, end, index)
        if place["last"]:
            self._close(0)
        return Checked(self._claims, self._loose)

    def _loop(self, level: Level, chunk: Chunk, start: int, end: int, index: int) -> int:
        """Check the header or an HL loop, and open its scope. Give the number of segments read, as `_claim` does."""
        depth, texts, scopes = DEPTHS[level], chunk.plain[start + 1 : end].split("\n"), self._scopes
        if scopes and scopes[-1].depth >= depth:
            self._close(depth)
        above = scopes[-1] if scopes else None
        in_order = above is not None and above.depth == depth - 1 and self._renumber(texts, above)
        state = reduce(getitem, texts, self._starts[level])
        kept = len(texts)
        found: Found = []
        if state is LOST or state.lacking:
            kept, found = self._explain(level, texts, chunk, index)
            end -= sum(len(text) + 1 for text in texts[kept:])
        blocks, faults = (above.blocks, above.faults) if above else ([], self._outer)
        if depth:
            self._count += 1
            self._previous = self._count if in_order else self._number(level, chunk.plain, start, found)
            blocks = [*blocks, Block(level, chunk.span.position + index, chunk.text[start + 1 : end])]
        if above:
            above.filled = True
        own = _placed(found, level, chunk, index) if found else []
        scope = _Scope(level, depth, self._previous, self._count, blocks, faults + own, own, chunk, index + kept - 1)
        scope.filled = kept < len(texts)
        scopes.append(scope)
        return len(texts)

    def _renumber(self, texts: list[str], above: _Scope) -> bool:
        """Whether an HL's numbers are right. If so, replace them with fixed ones, so that the states' cache has it."""
        expected = f"HL{ELEMENT}{self._count + 1}{ELEMENT}{above.count if above.depth else ''}{ELEMENT}"
        if not texts[0].startswith(expected):
            return False
        texts[0] = (_ANY_CHILD if above.depth else _ANY_PROVIDER) + texts[0][len(expected) :]
        return True

    def _number(self, level: Level, plain: str, start: int, found: Found) -> int | None:
        """Checks a loop's HL01 and HL02. One wrong number must not make those after it wrong too."""
        number, parent = hl_numbers(plain, start)
        previous = self._previous
        if number != self._count and (number is None or (previous is not None and number != previous + 1)):
            message = f"HL01 must be {self._count if previous is None else previous + 1}. A set's HLs count up from 1."
            _add_to_hl(found, Finding("HL", LOOP_IDS[level], "HL01", "I12", "invalid", message))
        if level != "provider":
            above = self._scopes[-1] if self._scopes else None
            if above is None or above.level != _ABOVE[level]:
                found.append((0, _no_loop(_ABOVE[level], f"above this {level}")))
            elif above.number is not None and parent.lstrip("0") not in (str(above.number), str(above.count)):
                message = f"HL02 must be {above.number}, the number of the {above.level} above it."
                _add_to_hl(found, Finding("HL", LOOP_IDS[level], "HL02", "I12", "invalid", message))
        return number

    def _claim(self, chunk: Chunk, start: int, end: int, index: int) -> int:
        self._loose_room = MAX_LOOSE
        texts = chunk.plain[start + 1 : end].split("\n")
        state = reduce(getitem, texts, self._starts["claim"])
        _, control, amount, *_ = [*texts[0].split(ELEMENT, 3), "", ""]
        found: Found = []
        lines = 0
        if state is not LOST and not state.lacking:
            total = Decimal(amount)
            charged, lines = int(total * 100), self._lines.count_if_right(chunk.plain, start, end, total)
        if not lines:
            kept, found = self._explain("claim", texts, chunk, index)
            end -= sum(len(text) + 1 for text in texts[kept:])
            charged, lines = cents(amount) or 0, self._lines.count(texts[:kept])
            control = chunk.text[start + 5 : start + 5 + min(len(control), MAX_SHOWN)]
        blocks, faults = self._inherit(found)
        if found:
            faults = faults + _placed(found, "claim", chunk, index)
        position = chunk.span.position + index
        blocks = [*blocks, Block("claim", position, chunk.text[start + 1 : end])]
        self._claims.append(CheckedClaim(position, chunk.line(index), control, charged, lines, blocks, faults[:]))
        return len(texts)

    def _inherit(self, found: Found) -> tuple[list[Block], list[Fault]]:
        """Count a claim under the open loops, and give the blocks and faults that it inherits from them."""
        scopes = self._scopes
        if not scopes or scopes[-1].depth < DEPTHS["subscriber"]:
            found.append((0, _no_loop("subscriber", "above this claim")))
        if not scopes:
            return [], self._outer
        scope = scopes[-1]
        scope.claimed = True
        scope.claims += 1
        if scope.claims > MAX_CLAIMS_IN_LOOP and scope.depth >= DEPTHS["subscriber"]:
            message = f"One {scope.level}'s loop may hold {MAX_CLAIMS_IN_LOOP} claims. Start another for the rest."
            found.append((0, Finding("CLM", "2300", "", "4", "invalid", message)))
        return scope.blocks, scope.faults

    def _explain(self, level: Level, texts: list[str], chunk: Chunk, index: int) -> tuple[int, Found]:
        """How many of the segments are the block's own, and what is wrong with those."""
        found = self._findings(level, texts)
        cut = self._lost_claim(level, texts, found)
        if cut and not has_errors(before := self._findings(level, texts[:cut])):
            message = "The CLM segment of a claim is missing or damaged here, so that claim cannot be read."
            lost = Finding("CLM", "2300", "", "3", "missing", message)
            self._set_loose(_placed([(cut, lost)], "claim", chunk, index))
            return cut, before
        return len(texts), found

    def _findings(self, level: Level, texts: list[str]) -> Found:
        found = walk(self._loops[level], texts)
        return [*found, *self._lines.findings(texts)] if level == "claim" else found

    def _lost_claim(self, level: Level, texts: list[str], found: Found) -> int:
        """Where a claim without a CLM may start among a block's segments, or 0."""
        firsts = [index for index, text in enumerate(texts) if text == _FIRST_LINE][level == "claim" :]
        if not firsts or not has_errors(found):
            return 0
        misplaced = [index for index, finding in found if not finding.element and 0 < index <= firsts[0]]
        # A dental claim needs no segment between its CLM and its lines.
        return min(misplaced, default=firsts[0] if self._place["claim_type"] == "dental" else 0)

    def _close(self, depth: int) -> None:
        scopes = self._scopes
        while scopes and scopes[-1].depth >= depth:
            scope = scopes.pop()
            if scope.claimed:
                if scopes:
                    scopes[-1].claimed = True
                continue
            self._set_loose(scope.own)
            if not scope.filled and scope.level in _NEEDED and not is_rejected(scope.own):
                lacking = _no_loop(_NEEDED[scope.level], f"under this {scope.level}")
                self._set_loose(_placed([(0, lacking)], scope.level, scope.chunk, scope.last_index))

    def _set_loose(self, faults: list[Fault]) -> None:
        self._loose += faults[: self._loose_room]
        self._loose_room = max(0, self._loose_room - len(faults))


def _no_loop(level: Level, where: str) -> Finding:
    message = f"There is no {level} (loop {LOOP_IDS[level]}) {where}."
    return Finding("CLM" if level == "claim" else "HL", LOOP_IDS[level], "", "3", "missing", message)


def _add_to_hl(found: Found, finding: Finding) -> None:
    """Add a finding about an HL, unless that element or the whole segment is already known to be wrong."""
    if not any(each.tag == "HL" and each.element in ("", finding.element) for _, each in found):
        found.append((0, finding))


def _placed(found: Found, level: Level, chunk: Chunk, first: int) -> list[Fault]:
    return [
        finding.at(level, chunk.span.position + first + index, chunk.line(first + index))
        for index, finding in sorted(found, key=lambda each: each[0])
    ]
