"""jsonpath-ng's parser with Jayway's grammar. The docstring of each `p_` method is its rule."""

import threading
from collections.abc import Collection
from decimal import Decimal
from functools import cache
from typing import Any, Never, cast

from jsonpath_ng.parser import JsonPathParser

from enrichment.rules.paths import checks
from enrichment.rules.paths.conditions import Junction, Not
from enrichment.rules.paths.lexer import Lexer
from enrichment.rules.paths.operands import Listing, Literal
from enrichment.rules.paths.path import Path, PathError
from enrichment.rules.paths.steps import (
    ArrayStep,
    BoundIndex,
    Everything,
    Filter,
    Function,
    Indexes,
    Name,
    Names,
    Range,
    Scan,
    Step,
)

MAX_LENGTH = 2000
TOKEN_NAMES = {
    "AND": "'&&'",
    "CONSTANT": "true, false or null",
    "DOUBLEDOT": "'..'",
    "FUNCTION": "a function",
    "ID": "quoted text",
    "LACKS": "'!'",
    "NAME": "a name",
    "NUMBER": "an index",
    "NUMERAL": "a number",
    "OPERATOR": "an operator",
    "OR": "'||'",
    "PARAMETER": "a parameter",
    "PATTERN": "a regular expression",
}

_parsing = threading.Lock()  # The parser keeps its stacks on itself.


class Parser(JsonPathParser):
    """Inherits the rules for lists of names and of indexes and for the ends of a slice, and replaces the others."""

    tokens = Lexer.tokens
    precedence = [("left", ","), ("left", "OR"), ("left", "AND")]
    _ply_table_module = "enrichment.rules.paths.no_table"  # With none to load, the table is built in memory.

    def __dir__(self) -> list[str]:
        """The parser generator finds the rules by listing the attributes."""
        dropped = ("p_jsonpath_", "p_fields_or_any", "p_slice_any")
        return [name for name in super().__dir__() if not name.startswith(dropped)]

    def p_error(self, t: Any) -> Never:
        if t is None:
            raise PathError("the path ends too soon")
        raise PathError(f"{TOKEN_NAMES.get(t.type, repr(t.type))} is not expected here", t.lexpos)

    def p_path(self, p: Any) -> None:
        "jsonpath : '$' steps"
        p[0] = checks.checked_steps(p[2])

    def p_steps(self, p: Any) -> None:
        """steps : empty
        | steps step"""
        p[0] = [] if len(p) == 2 else [*p[1], p[2]]

    def p_step(self, p: Any) -> None:
        """step : brackets
        | '.' selector
        | '.' FUNCTION"""
        p[0] = p[len(p) - 1]
        if len(p) == 3:
            p[0].position = p.lexpos(1)

    def p_scan(self, p: Any) -> None:
        "step : DOUBLEDOT selector"
        p[0] = Scan(p[2])
        p[0].position = p.lexpos(1)

    def p_selector(self, p: Any) -> None:
        """selector : brackets
        | wildcard"""
        p[0] = p[1]

    def p_name(self, p: Any) -> None:
        "selector : NAME"
        p[0] = Name(p[1])

    def p_wildcard(self, p: Any) -> None:
        "wildcard : '*'"
        p[0] = Everything()

    def p_brackets(self, p: Any) -> None:
        """brackets : '[' wildcard ']'
        | '[' slice ']'
        | '[' choice ']'"""
        p[0] = p[2]
        p[0].position = p.lexpos(1)

    def p_names(self, p: Any) -> None:
        "choice : fields"
        p[0] = Name(p[1][0]) if len(p[1]) == 1 else Names(p[1])

    def p_indexes(self, p: Any) -> None:
        "choice : idx"
        p[0] = Indexes(*p[1])

    def p_bound_index(self, p: Any) -> None:
        "choice : PARAMETER"
        p[0] = BoundIndex(p[1])

    def p_slice(self, p: Any) -> None:
        """slice : maybe_int ':' maybe_int
        | maybe_int ':' maybe_int ':' maybe_int"""
        if len(p) > 4:
            raise PathError("a slice with a step is not supported, since Jayway ignores the step", p.lexpos(4))
        if p[1] is None and p[3] is None:
            raise PathError("a slice needs a start or an end; for every element, write [*]", p.lexpos(2))
        p[0] = Range(p[1], p[3])

    def p_filter(self, p: Any) -> None:
        "choice : '?' '(' condition ')'"
        p[0] = Filter(p[3])

    def p_junction(self, p: Any) -> None:
        """condition : condition OR condition
        | condition AND condition"""
        either = p.slice[2].type == "OR"
        continued = isinstance(p[1], Junction) and p[1].settled_by == either
        p[0] = Junction(either, (*(p[1].conditions if continued else [p[1]]), p[3]))

    def p_group(self, p: Any) -> None:
        "condition : '(' condition ')'"
        p[0] = p[2]

    def p_not(self, p: Any) -> None:
        "condition : '!' '(' condition ')'"
        p[0] = Not(p[3])

    def p_exists(self, p: Any) -> None:
        "condition : operand"
        p[0] = checks.checked_existence(p[1], p.lexpos(1))

    def p_lacks(self, p: Any) -> None:
        """condition : LACKS steps
        | LACKS steps OPERATOR operand"""
        if len(p) > 3:
            raise PathError("Jayway ignores this !; to negate a comparison, write !(…)", p.lexpos(1))
        p[0] = Not(checks.checked_existence(checks.checked_query(False, p[2]), p.lexpos(1)))

    def p_comparison(self, p: Any) -> None:
        "condition : operand OPERATOR operand"
        p[0] = checks.checked_comparison(p[1], p[2], p[3], p.lexpos(2))

    def p_query(self, p: Any) -> None:
        """operand : '@' steps
        | '$' steps"""
        p[0] = checks.checked_query(p[1] == "$", p[2])
        p.set_lexpos(0, p.lexpos(1))

    def p_operand(self, p: Any) -> None:
        """operand : ID
        | CONSTANT
        | PARAMETER
        | PATTERN
        | NUMERAL"""
        p[0] = Literal(Decimal(p[1]) or abs(Decimal(p[1]))) if isinstance(p[1], str) else p[1]
        p.set_lexpos(0, p.lexpos(1))

    def p_listing(self, p: Any) -> None:
        """operand : '[' members ']'
        | '[' empty ']'"""
        p[0] = Listing(tuple(p[2] or ()))
        p.set_lexpos(0, p.lexpos(1))

    def p_members(self, p: Any) -> None:
        """members : member
        | members ',' member"""
        p[0] = [p[1]] if len(p) == 2 else [*p[1], p[3]]

    def p_member(self, p: Any) -> None:
        """member : ID
        | CONSTANT
        | PARAMETER"""
        p[0] = checks.checked_member(p[1], p.lexpos(1))

    def p_member_number(self, p: Any) -> None:
        "member : NUMERAL"
        p[0] = Literal(int(p[1]) if p[1].lstrip("-").isdigit() else float(p[1]))


@cache
def _parser() -> Parser:
    return Parser()


def read(text: str, parameters: Collection[str]) -> Path:
    if not text.strip():
        raise PathError("the path is empty")
    if len(text) > MAX_LENGTH:
        raise PathError(f"the path is longer than {MAX_LENGTH:,} characters")
    lexer = Lexer(parameters)
    with _parsing:
        steps = cast(tuple[Step, ...], _parser().parse(text, lexer))
    first = steps[0] if steps else None
    starred = isinstance(first, Everything) and not lexer.text.startswith(".*", 1)
    return Path(
        text,
        reads_a_list=isinstance(first, ArrayStep | Filter | Function) or starred,
        steps=steps,
    )
