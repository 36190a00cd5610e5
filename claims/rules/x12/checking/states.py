"""A guide's loops as a state machine, which is built as far as files lead it.

A state is a dictionary from a segment's plain text to the next state, so a segment seen before costs one look-up.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from claims.rules.x12.guides.maps import Loop
from claims.rules.x12.guides.segments import SegmentRule
from formats.x12.chunks import COMPONENT, ELEMENT

MAX_REMEMBERED = 30_000  # Segments, over all states.
MAX_STATES = 5_000

Child = Loop | SegmentRule


class Frame(NamedTuple):
    """How far the walk has come within one open loop."""

    loop: Loop
    place: int
    seen: tuple[Child, ...]  # The segments and loops met at `place`, repeated up to their limits.

    def lacking(self) -> list[Child]:
        children = self.loop.children
        return [child for child in children if child.required and child.place >= self.place and child not in self.seen]


@dataclass(frozen=True)
class Move:
    """One way to place a segment."""

    rule: SegmentRule
    frames: tuple[Frame, ...]
    missing: tuple[Child, ...]
    surplus: Child | None  # What would then occur too often.
    headless: bool  # It enters a loop whose first segment is missing.

    @cached_property
    def cost(self) -> int:
        return len(self.missing) + bool(self.surplus)


class State(dict[str, "State"]):
    """Maps a segment's text to the next state, or to LOST if the segment has an error or a warning."""

    __slots__ = ("_moves", "_proofs", "frames", "lacking")

    def __init__(self, frames: tuple[Frame, ...]) -> None:
        self.frames = frames
        self.lacking = [child for frame in reversed(frames) for child in frame.lacking()]  # If the loop ended here.
        self._moves: dict[str, list[Move]] = {}
        self._proofs: dict[str, dict[Callable[[str], object], State]] = {}

    def __missing__(self, text: str) -> "State":
        for proves, state in self._proofs.get(text[:3], _NO_PROOFS).items():  # noqa: B007
            if proves(text):
                break
        else:
            state = self._find(text)
            if state is LOST:
                return state
        self[text] = state
        _memory.room -= 1
        if _memory.room < 0:
            _memory.forget()
        return state

    def moves(self, tag: str) -> list[Move]:
        """The ways to place a segment with this tag, the nearest first."""
        if tag not in self.frames[0].loop.tags:
            return []
        if tag not in self._moves:
            self._moves[tag] = list(_moves(self.frames, tag))
        return self._moves[tag]

    def fitting(self, text: str) -> list[Move]:
        """The moves that skip nothing required, and whose rule takes the segment's qualifier."""
        tag, qualifier = tag_and_qualifier(text)
        return [move for move in self.moves(tag) if not move.cost and move.rule.takes(qualifier)]

    def _find(self, text: str) -> "State":
        for move in self.fitting(text) if self is not LOST else ():
            if move.rule.proves(text) or not move.rule.findings(text):
                state = state_at(move.frames)
                self._proofs.setdefault(text[:3], {})[move.rule.proves] = state
                return state
        return LOST


class _Memory:
    def __init__(self) -> None:
        self.states: dict[tuple[Frame, ...], State] = {}
        self.room = MAX_REMEMBERED

    def forget(self) -> None:
        self.room = MAX_REMEMBERED
        for state in list(self.states.values()):
            state.clear()


_NO_PROOFS: dict[Callable[[str], object], State] = {}
_memory = _Memory()
LOST = State(())


def start_of(loop: Loop) -> State:
    return state_at((Frame(loop, 0, ()),))


def state_at(frames: tuple[Frame, ...]) -> State:
    state = _memory.states.get(frames)
    if state is None:
        if len(_memory.states) >= MAX_STATES:
            _memory.forget()
            _memory.states.clear()
        state = _memory.states[frames] = State(frames)
    return state


def tag_and_qualifier(text: str) -> tuple[str, str]:
    tag, _, rest = text.partition(ELEMENT)
    return tag, rest.partition(ELEMENT)[0].partition(COMPONENT)[0]


def _moves(frames: tuple[Frame, ...], tag: str) -> Iterator[Move]:
    missing: tuple[Child, ...] = ()
    for depth in reversed(range(len(frames))):
        yield from _moves_in(frames[: depth + 1], tag, missing, headless=False)
        missing += tuple(frames[depth].lacking())


def _moves_in(frames: tuple[Frame, ...], tag: str, missing: tuple[Child, ...], headless: bool) -> Iterator[Move]:
    """The moves to the innermost loop's children, except its first segment, which would start the loop anew."""
    frame = frames[-1]
    for child in frame.loop.children[len(frames) > 1 :]:
        if child.place < frame.place or not (tag in child.tags if isinstance(child, Loop) else tag == child.tag):
            continue
        after, skipped = _advanced(frame, child)
        surplus = child if child.most and frame.seen.count(child) >= child.most else None
        if isinstance(child, SegmentRule):
            yield Move(child, (*frames[:-1], after), missing + skipped, surplus, headless)
            continue
        entered = (*frames[:-1], after, Frame(child, child.first.place, (child.first,)))
        if child.first.tag == tag:
            yield Move(child.first, entered, missing + skipped, surplus, headless)
        if not (headless or surplus):
            yield from _moves_in(entered, tag, (*missing, *skipped, child.first), headless=True)


def _advanced(frame: Frame, child: Child) -> tuple[Frame, tuple[Child, ...]]:
    """The frame once it has come to a child, and the required ones that it passed over."""
    order = frame.loop.children.index
    skipped = tuple(
        each
        for each in frame.lacking()
        if each.place < child.place or (isinstance(child, Loop) and order(each) < order(child))
    )
    seen = [each for each in (*frame.seen, *skipped) if each.place == child.place]
    if seen.count(child) < (child.most or child.required):
        seen.append(child)
    return Frame(frame.loop, child.place, tuple(sorted(seen, key=order))), skipped
