"""Tokens for the grammar. What a character means to Jayway depends on whether it is in a path, brackets or a filter."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from jsonpath_ng.lexer import JsonPathLexer

from enrichment.rules.paths.functions import function
from enrichment.rules.paths.operands import Literal, Parameter, Template
from enrichment.rules.paths.operators import OPERATORS
from enrichment.rules.paths.path import PathError
from enrichment.rules.paths.patterns import compile_pattern

MAX_NESTING = 20

PARAMETER = r"%(?P<parameter>[^\W\d][\w-]*)%"
QUOTED = r"""(?P<quoted>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
NAME = r"""(?P<name>[^\s.\[\]()*'"{}]+)(?:\((?P<argument>[^()]*)\))?"""
STEP = r"(?P<mark>\.\.?|\[|(?<=\.)\*)|(?<=\.)"
IN_PATH = re.compile(STEP + NAME.format(""))
IN_FILTER_PATH = re.compile(STEP + NAME.format("<>=~!&|"))
IN_BRACKETS = re.compile(rf" *(?:{QUOTED}|{PARAMETER}|(?P<index>-?[0-9]{{1,9}})|(?P<mark>[\],:*]|\? *\())", re.DOTALL)
IN_FILTER = re.compile(
    rf"""[ ]*(?:{QUOTED} | {PARAMETER}
    | (?P<number>-?[0-9]+(?:\.[0-9]+)?(?:[eE]-?[0-9]{{1,3}})?)
    | /(?P<pattern>(?:[^/\\]|\\.)*)/(?P<flags>[A-Za-z]*)
    | (?P<word>[A-Za-z]+ | [=!]==? | =~ | [<>]=?)
    | (?P<mark>&& | \|\| | ![ ]*@ | [!()\[\],$@]))""",
    re.VERBOSE | re.DOTALL,
)
IN_QUOTES = re.compile(rf"{PARAMETER}|\\(?P<escape>u[0-9a-fA-F]{{4}}|.)|.", re.DOTALL)
IN_NAME = re.compile(rf"{PARAMETER}|(?P<escape>(?!))|.", re.DOTALL)
ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
CONSTANTS = {"true": True, "false": False, "null": None}
MARKS = {"..": "DOUBLEDOT", "&&": "AND", "||": "OR"}


@dataclass
class Token:
    type: str
    value: Any
    lexpos: int
    lineno: int = 1


class Lexer(JsonPathLexer):
    """Reads one path, which may use the `declared` parameters."""

    tokens = ["AND", "CONSTANT", "DOUBLEDOT", "FUNCTION", "ID", "LACKS", "NAME", "NUMBER", "NUMERAL", "OPERATOR"]
    tokens += ["OR", "PARAMETER", "PATTERN"]

    def __init__(self, declared: Collection[str]) -> None:
        super().__init__()
        self.declared = declared

    def tokenize(self, string: str) -> Iterator[Any]:
        self.text = string.strip()
        self.offset = len(string) - len(string.lstrip())
        self.cursor = 1
        if self.text[0] not in "$@":
            self.text = f"$.{self.text}"
            self.offset -= 2
        yield Token("$", "$", 0)
        yield from self._path(IN_PATH, 0)
        if self.cursor < len(self.text):
            raise self._unexpected("; a name with spaces or punctuation goes in brackets, as in ['a b']")

    def _next(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.cursor):
            self.cursor = found.end()
            self.position = max(0, self.offset + found.end() - len(found[0].lstrip(" ")))
        return found

    def _token(self, kind: str, value: Any = None) -> Token:
        return Token(MARKS.get(kind, kind), value, self.position)

    def _unexpected(self, advice: str = "") -> PathError:
        rest = self.text[self.cursor :].lstrip(" ")
        if not rest:
            return PathError("the path ends before its brackets are closed")
        problem = "this quote is never closed" if rest[0] in "'\"" and not advice else f"unexpected {rest[:12]!r}"
        return PathError(problem + advice, self.offset + len(self.text) - len(rest))

    def _path(self, pattern: re.Pattern[str], depth: int) -> Iterator[Token]:
        while found := self._next(pattern):
            if found["argument"] is not None:
                yield self._token("FUNCTION", function(found["name"], found["argument"], self.position))
            elif found["name"]:
                yield self._token("NAME", self._text(found["name"], IN_NAME))
            else:
                yield self._token(found["mark"])
                if found["mark"] == "[":
                    yield from self._brackets(depth)

    def _brackets(self, depth: int) -> Iterator[Token]:
        quotes = set()
        while found := self._next(IN_BRACKETS):
            if found["quoted"]:
                quotes.add(found["quoted"][0])
                if len(quotes) > 1:
                    raise PathError("use one kind of quote for all the names in brackets", self.position)
                yield self._token("ID", self._text(found["quoted"][1:-1], IN_QUOTES))
            elif found["parameter"]:
                yield self._token("PARAMETER", self._parameter(found["parameter"]))
            elif found["index"]:
                yield self._token("NUMBER", int(found["index"]))
            elif found["mark"][0] == "?":
                yield self._token("?")
                yield from self._group(depth + 1)
            else:
                yield self._token(found["mark"])
                if found["mark"] == "]":
                    return
        raise self._unexpected()

    def _group(self, depth: int) -> Iterator[Token]:
        if depth > MAX_NESTING:
            raise PathError(f"filters and parentheses nest more than {MAX_NESTING} deep", self.position)
        yield self._token("(")
        while found := self._next(IN_FILTER):
            mark = found["mark"]
            if mark == "(":
                yield from self._group(depth + 1)
            elif mark and mark[-1] in "$@":
                yield self._token("LACKS" if mark[0] == "!" else mark, mark)
                yield from self._path(IN_FILTER_PATH, depth)
                if self.text.startswith(("&", "|"), self.cursor):
                    raise self._unexpected("; put a space before it, or Jayway reads it as part of the name")
            else:
                yield self._token(mark) if mark else self._term(found)
                if mark == ")":
                    return
        raise self._unexpected()

    def _term(self, found: re.Match[str]) -> Token:
        if found["quoted"]:
            return self._token("ID", self._text(found["quoted"][1:-1], IN_QUOTES))
        if found["parameter"]:
            return self._token("PARAMETER", self._parameter(found["parameter"]))
        if found["number"]:
            return self._token("NUMERAL", found["number"])
        if found["pattern"] is not None:
            if re.search(PARAMETER, found["pattern"]):
                raise PathError("a parameter in a regular expression is not supported; use contains", self.position)
            return self._token("PATTERN", Literal(compile_pattern(found["pattern"], found["flags"], self.position)))
        word = found["word"]
        if word in CONSTANTS:
            return self._token("CONSTANT", Literal(CONSTANTS[word]))
        if word.lower() in OPERATORS:
            return self._token("OPERATOR", word.lower())
        raise PathError(f"{word} is not a supported operator; if it is text, put it in quotes", self.position)

    def _parameter(self, name: str) -> Parameter:
        if name not in self.declared:
            raise PathError(f"%{name}% is not a declared parameter", self.position)
        return Parameter(name)

    def _text(self, source: str, pattern: re.Pattern[str]) -> Literal | Template:
        parts: list[Literal | Parameter] = []
        run = ""
        for piece in pattern.finditer(source):
            if piece["parameter"]:
                parts += [_literal(run), self._parameter(piece["parameter"])]
                run = ""
            elif (escape := piece["escape"]) == "u":
                raise PathError("\\u needs four hexadecimal digits", self.position)
            elif escape:
                run += chr(int(escape[1:], 16)) if len(escape) > 1 else ESCAPES.get(escape, escape)
            else:
                run += piece[0]
        return Template((*parts, _literal(run))) if parts else _literal(run)


def _literal(text: str) -> Literal:
    """Two escapes may be the halves of one character."""
    return Literal(text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))
