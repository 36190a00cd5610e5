"""Refusing paths that are well formed, but that Jayway answers by accident, or in a way not reproduced here."""

import re
from collections.abc import Sequence

from enrichment.rules.paths.conditions import Comparison, Exists, Query
from enrichment.rules.paths.operands import Listing, Literal, Operand
from enrichment.rules.paths.path import PathError
from enrichment.rules.paths.patterns import Pattern
from enrichment.rules.paths.steps import ArrayStep, Everything, Filter, Function, Indexes, Name, Names, Scan, Step

# Jayway reads each text in a list a second time, as a path, as JSON or as a quoted string.
READ_AGAIN = re.compile(r"""\s*[$@]\s*([.\[].*)?|\s*[\[{].*[\]}]\s*|'.*'|".*"|.*\\.*""", re.DOTALL)


def checked_steps(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps of a whole path, each told whether it is the last."""
    for number, step in enumerate(steps):
        rest = steps[number + 1 :]
        target = step.target if isinstance(step, Scan) else step
        if isinstance(target, Names):
            target.merges = not rest
        if isinstance(step, Function) and rest:
            raise PathError("a function must end the path", step.position)
        if isinstance(step, Scan) and rest:
            step.last = False
            _check_after_scan(step, rest)
    return tuple(steps)


def _check_after_scan(scan: Scan, rest: Sequence[Step]) -> None:
    if isinstance(rest[-1], Function):
        raise PathError("a function after .. is not supported", rest[-1].position)
    target, one_name = scan.target, len(rest) == 1 and isinstance(rest[0], Name)
    one_member = len(rest) == 1 and isinstance(rest[0], Name | Everything)
    one_index = isinstance(target, Indexes) and target.definite and target.indices[0] >= 0
    if isinstance(target, ArrayStep) and not (one_index and one_name):
        raise PathError("Jayway misreads steps after ..[index]; name the array, as in ..name[0]", scan.position)
    if isinstance(target, Everything) and one_member:
        raise PathError("Jayway loses matches of ..*.name and ..*.*; write ..name", scan.position)
    if isinstance(target, Filter) and one_member and not target.condition.never_holds_for_arrays():
        raise PathError(
            "Jayway loses matches of ..[?()].name and ..[?()].* when an array passes the filter; "
            "require a member first, as in ..[?(@.a && @.a != 1)].name",
            scan.position,
        )


def checked_query(absolute: bool, steps: Sequence[Step]) -> Query:
    for step in steps:
        if isinstance(step.target if isinstance(step, Scan) else step, Names):
            raise PathError("several names in brackets are not supported inside a filter", step.position)
        if isinstance(step, Function) and step.name not in ("length", "size"):
            raise PathError("only length() and size() are supported inside a filter", step.position)
    return Query(absolute, checked_steps(steps))


def checked_existence(operand: Operand, position: int) -> Exists:
    if not isinstance(operand, Query) or operand.absolute:
        raise PathError("only a path from @ can stand alone in a filter; compare this with something", position)
    if any(isinstance(step, Scan) for step in operand.steps[:-1]):
        raise PathError("steps after .. are not supported in a test of existence; add `empty false`", position)
    return Exists(operand)


def checked_member(member: Operand, position: int) -> Operand:
    if isinstance(member, Literal) and isinstance(member.constant, str) and READ_AGAIN.fullmatch(member.constant):
        raise PathError("Jayway does not take this text literally in a list; compare it with ==", position)
    return member


def checked_comparison(left: Operand, operator: str, right: Operand, position: int) -> Comparison:
    if operator == "=~" and _is_pattern(left):
        left, right = right, left
    if _is_pattern(left) or _is_pattern(right) != (operator == "=~"):
        raise PathError("=~ goes with one regular expression, as in @.a =~ /b.*/", position)
    if isinstance(left, Listing) and operator in ("==", "!=", "===", "!==", "in", "nin"):
        raise PathError(f"a list goes on the right of {operator}", position)
    if isinstance(right, Listing) and operator == "contains":
        raise PathError("contains takes one value; for a list, use anyof or subsetof", position)
    return Comparison(left, operator, right)


def _is_pattern(operand: Operand) -> bool:
    return isinstance(operand, Literal) and isinstance(operand.constant, Pattern)
