"""What is wrong with a block's segments, found by walking them through its loop."""

import re
from collections.abc import Iterator

from claims.rules.x12.checking.states import LOST, Child, Move, State, start_of, state_at, tag_and_qualifier
from claims.rules.x12.guides.maps import Loop
from claims.rules.x12.values import TAG, Finding, Found

MAX_ERRORS = 20  # In one block. As many warnings are kept.

_LOOK_AHEAD = 5


def walk(loop: Loop, texts: list[str]) -> Found:
    errors: Found = []
    warnings: Found = []
    state = start_of(loop)
    for index, text in enumerate(texts):
        after = state[text]
        if after is LOST:
            after, findings = _recover(state, text, texts[index + 1 : index + 1 + _LOOK_AHEAD])
            for finding in findings:
                (warnings if finding.warning else errors).append((index, finding))
            if len(errors) >= MAX_ERRORS:
                break
        state = after
    else:
        lacking = state.lacking if len(texts) > 1 else state.lacking[:1]  # An empty loop is one mistake.
        errors += [(len(texts) - 1, _missing(child)) for child in lacking]
    return errors[:MAX_ERRORS] + warnings[:MAX_ERRORS]


def _recover(state: State, text: str, following: list[str]) -> tuple[State, list[Finding]]:
    """Takes the reading of a segment that gives the fewest errors, in it and in the next few."""
    readings = [(state_at(move.frames), move.rule.findings(text)) for move in state.fitting(text)]
    if readings:
        return min(readings, key=lambda reading: sum(not finding.warning for finding in reading[1]))
    tag, qualifier = tag_and_qualifier(text)
    best = state, [_unexpected(state, tag, qualifier)]
    least = 1.2 + _cost(state, following)  # Among equals, a reading that places the segment says more.
    for move in state.moves(tag):
        doubt = 0.1 * (move.headless or not move.rule.takes(qualifier))
        if move.cost + doubt < least and (move.rule.qualifiers or move.rule.takes(qualifier)):
            after, findings = state_at(move.frames), [*_gaps(move), *move.rule.findings(text)]
            cost = doubt + sum(not finding.warning for finding in findings)
            if cost < least and (cost := cost + _cost(after, following)) < least:
                best, least = (after, findings), cost
    return best


def _cost(state: State, following: list[str]) -> int:
    cost = 0
    for text in following:
        tag, qualifier = tag_and_qualifier(text)
        moves = [move for move in state.moves(tag) if move.cost < 2 and move.rule.takes(qualifier)]
        move = min(moves, key=lambda move: move.cost, default=None)
        cost += move.cost if move else 1
        state = state_at(move.frames) if move else state
    return cost + (len(state.lacking) if len(following) < _LOOK_AHEAD else 0)


def _gaps(move: Move) -> Iterator[Finding]:
    yield from map(_missing, move.missing)
    if isinstance(surplus := move.surplus, Loop):
        message = f"Loop {surplus.id} ({surplus.name}) may occur {_times(surplus)}."
        yield Finding(move.rule.tag, surplus.id, "", "4", "invalid", message)
    elif surplus:
        yield Finding(surplus.tag, surplus.loop, "", "5", "invalid", f"{surplus.label} may occur {_times(surplus)}.")


def _times(child: Child) -> str:
    return "only once here" if child.most == 1 else f"at most {child.most} times here"


def _missing(child: Child) -> Finding:
    rule = child.first if isinstance(child, Loop) else child
    where = f" from loop {rule.loop}" if rule.loop else ""
    return Finding(rule.tag, rule.loop, "", "3", "missing", f"The required segment {rule.label} is missing{where}.")


def _unexpected(state: State, tag: str, qualifier: str) -> Finding:
    loop = state.frames[-1].loop.first.loop
    if not TAG.fullmatch(tag):
        return Finding("", loop, "", "1", "invalid", "This segment does not start with a tag.")
    coded = any(move.rule.qualifiers for move in state.moves(tag)) and re.fullmatch("[A-Z0-9]{1,3}", qualifier)
    shown = f"{tag}*{qualifier}" if coded else tag
    return Finding(tag, loop, "", "2", "invalid", f"The guide has no {shown} segment at this place.")
