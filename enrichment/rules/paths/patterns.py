"""Java regular expressions, rewritten for Python. Only what means the same in both gets through."""

import re
import warnings

from enrichment.rules.paths.errors import PathError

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


def compile_pattern(source: str, flags: str, position: int) -> re.Pattern[str]:
    if unknown := set(flags) - set("ims"):
        raise PathError(f"the flag {min(unknown)} is not supported; the flags are i, m and s", position)
    offset = 0
    if leading := LEADING_FLAGS.match(source):
        flags, offset = flags + leading[1], leading.end()
    rewritten, pieces = _rewritten(flags), []
    while offset < len(source):
        piece = PIECE.match(source, offset)
        if piece is None:
            found = source[offset : offset + 8]
            raise PathError(f"a regular expression with {found} is not supported", position + 1 + offset)
        text = HYPHEN_AFTER_CLASS.sub(r"\1\\-", piece[0])
        pieces.append(re.escape(piece["quoted"]) if piece["quoted"] else rewritten.get(text, text))
        offset = piece.end()
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return re.compile("".join(pieces), re.ASCII | (re.IGNORECASE if "i" in flags else 0))
    except (re.error, RecursionError) as error:
        raise PathError(f"the regular expression is malformed: {getattr(error, 'msg', 'too deep')}", position) from None


def _rewritten(flags: str) -> dict[str, str]:
    """Java knows more ends of lines than Python does."""
    lines = "m" in flags
    return {
        ".": r"[\s\S]" if "s" in flags else f"[^{BREAKS}]",
        "^": rf"(?:(?<![^{BREAKS}]){OUTSIDE_CRLF}(?!\Z))" if lines else "^",
        "$": rf"(?:{OUTSIDE_CRLF}(?![^{BREAKS}]))" if lines else rf"(?:{OUTSIDE_CRLF}(?=(?:\r\n|[{BREAKS}])?\Z))",
        r"\z": r"\Z",
        r"\b": r"(?u:\b)",  # Up to Java 18 it takes any letter as part of a word, though \w is ASCII.
    }
