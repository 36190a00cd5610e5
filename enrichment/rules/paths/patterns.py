"""Java regular expressions, rewritten for Python. Only what means the same in both gets through."""

import re
import warnings
from dataclasses import dataclass

import regex

from enrichment.rules.paths.path import PathError

MATCH_SECONDS = 1
MOST_UNROLLED = 20_000
BREAKS = r"\n\r\x85\u2028\u2029"
OUTSIDE_CRLF = r"(?!(?<=\r)\n)"
ESCAPE = r"\\(?:[dDsSwWtnrfa]|x[0-9a-fA-F]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[^0-9A-Za-z])"
PIECE = re.compile(
    rf"""\\Q(?P<quoted>.+?)\\E
    | \[\^?+(?:{ESCAPE}|(?!&&)[^\\\[\]])+\]
    | {ESCAPE} | \\[Azb]
    | \(\?(?:[:=!>]|<[=!]|-?i:) | \((?!\?)
    | \{{\d{{1,4}}(?:,\d{{0,4}})?\}}
    | [^\\\[({{]""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
HYPHEN_AFTER_CLASS = re.compile(r"((?<!\\)(?:\\\\)*\\[dDsSwW])-")  # Java reads the hyphen of [\w-.] as itself.
LEADING_FLAGS = re.compile(r"\(\?([ims]+)\)")


@dataclass(frozen=True)
class Pattern:
    compiled: "regex.Pattern[str]"

    def matches(self, text: str) -> bool:
        try:
            return self.compiled.fullmatch(text, timeout=MATCH_SECONDS) is not None
        except TimeoutError:
            raise PathError(
                f"its regular expression took over {MATCH_SECONDS} s on one value, the limit. "
                "Avoid a repeat within a repeat, such as (a+)+."
            ) from None


def compile_pattern(source: str, flags: str, position: int) -> Pattern:
    if unknown := set(flags) - set("ims"):
        raise PathError(f"the flag {min(unknown)} is not supported; the flags are i, m and s", position)
    offset = 0
    if leading := LEADING_FLAGS.match(source):
        flags, offset = flags + leading[1], leading.end()
    rewritten, pieces, sizes = _rewritten(flags), [], [[0]]
    while offset < len(source):
        piece = PIECE.match(source, offset)
        if piece is None:
            found = source[offset : offset + 8]
            raise PathError(f"a regular expression with {found} is not supported", position + 1 + offset)
        text = HYPHEN_AFTER_CLASS.sub(r"\1\\-", piece[0])
        pieces.append(re.escape(piece["quoted"]) if piece["quoted"] else rewritten.get(text, text))
        offset = piece.end()
        if _unrolled(sizes, piece[0]) > MOST_UNROLLED:
            raise PathError(f"the regular expression's counts multiply to over {MOST_UNROLLED:,}, the limit", position)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            re.compile("".join(pieces), re.ASCII)  # `regex` alone would also take what Java refuses.
        return Pattern(regex.compile("".join(pieces), regex.ASCII | (regex.IGNORECASE if "i" in flags else 0)))
    except (re.error, regex.error, RecursionError) as error:
        raise PathError(f"the regular expression is malformed: {getattr(error, 'msg', 'too deep')}", position) from None


def _unrolled(groups: list[list[int]], piece: str) -> int:
    """Add a piece to the sizes of the open groups, and give their sum. Compiling x{9} takes the memory of nine x."""
    if piece.startswith("("):
        groups.append([0])
    elif piece == ")" and len(groups) > 1:
        closed = groups.pop()
        groups[-1].append(sum(closed))
    elif piece.startswith("{"):
        groups[-1][-1] *= int(piece[1:-1].partition(",")[0]) + 1
    elif piece == "+":
        groups[-1][-1] *= 2
    else:
        groups[-1].append(len(piece) if piece.startswith(r"\Q") else 1)
    return sum(map(sum, groups))


def _rewritten(flags: str) -> dict[str, str]:
    """Python's spelling of Java's dot and anchors. Java knows more kinds of line end than Python does."""
    lines = "m" in flags
    return {
        ".": r"[\s\S]" if "s" in flags else f"[^{BREAKS}]",
        "^": rf"(?:(?<![^{BREAKS}]){OUTSIDE_CRLF}(?!\Z))" if lines else "^",
        "$": rf"(?:{OUTSIDE_CRLF}(?![^{BREAKS}]))" if lines else rf"(?:{OUTSIDE_CRLF}(?=(?:\r\n|[{BREAKS}])?\Z))",
        r"\z": r"\Z",
        r"\b": r"(?u:\b)",  # Up to Java 18 it takes any letter as part of a word, though \w is ASCII.
    }
