"""Where the blocks of a set start: its header, its providers, subscribers and patients, and its claims.

The splitter and the checker must find the same blocks, though the checker sees only one claim range. So a block's
start is recognised by the segments there alone, and by none beyond the next CLM.
"""

import re

from claims.rules.x12.values import Level
from formats.x12.chunks import ELEMENT

ENVELOPE: Level = "set"  # The level given to any segment of an envelope.
DEPTHS: dict[Level, int] = {"header": 0, "provider": 1, "subscriber": 2, "patient": 3}

# Below, * is the element delimiter, ~ starts a segment, ... is the rest of one, and # ends a tag or an element.
_ENVELOPE_TAGS = "ISA|IEA|GS|GE|ST|SE"
_BOUNDARY = f"(?:HL|CLM|{_ENVELOPE_TAGS})#"
_PARTIES = "(?:~(?:PAT|NM1|N3|N4|DMG|REF|PER)*...){1,20}+"
_PROVIDER = "(?:PRV*BI*...~)?(?:CUR*...~)?NM1*85*"
_BILLED = f"...~N3*...~N4*...(?=~REF*){_PARTIES}(?=~HL#)"
_TO_NAME = f"HL#...(?:~(?!{_BOUNDARY})...){{0,4}}?~NM1*"
_NUMBERS = "*[0-9]++*[0-9]*+*"
_STARTS: list[tuple[Level, str]] = [
    ("claim", "CLM#"),
    ("subscriber", f"HL{_NUMBERS}22*...(?:~SBR*...)++"),
    ("patient", f"HL{_NUMBERS}23*...(?:~PAT*...)++"),
    # A damaged HL is known by whom it names, or else by its level code.
    ("provider", f"{_TO_NAME}85*(?:...~NM1*85*)*+"),
    ("subscriber", f"{_TO_NAME}IL*"),
    ("patient", f"{_TO_NAME}QC*"),
    ("provider", f"HL{_NUMBERS}20#"),
    ("patient", f"HL{_NUMBERS}23#"),
    ("subscriber", "HL#"),
    (ENVELOPE, f"(?:{_ENVELOPE_TAGS})#"),
    # Without its HL, a loop's claims must not pass for those of the loop before it.
    ("subscriber", rf"SBR*...{_PARTIES}(?=~{_BOUNDARY}|\Z)"),
    ("patient", "PAT*...~NM1*QC*"),
    ("provider", f"{_PROVIDER}{_BILLED}"),
]
_MISSPELT: list[tuple[Level, str]] = [
    ("provider", f"20*1~{_PROVIDER}"),
    ("subscriber", "22*[01]~SBR*"),
    ("patient", "23*0~PAT*"),
]


def _compiled() -> re.Pattern[str]:
    def choices(starts: list[tuple[Level, str]]) -> str:
        return "|".join(f"{pattern}()" for _, pattern in starts)

    pattern = f"~(?:{choices(_STARTS)}|[^*~]{{0,4}}+{_NUMBERS}(?:{choices(_MISSPELT)}))"
    pattern = pattern.replace("#", "(?![^*~])").replace("...", "[^~]*+")
    return re.compile(re.sub(r"\*(?!\+)", ELEMENT, pattern).replace("~", "\n"))


_START = _compiled()
_LEVELS: dict[int | None, Level] = {group: level for group, (level, _) in enumerate(_STARTS + _MISSPELT, 1)}
_HL = re.compile(f"\nHL{ELEMENT}(?:([0-9]{{1,12}})|[^{ELEMENT}\n]*){ELEMENT}([^{ELEMENT}\n]*)")


def blocks_in(plain: str) -> list[tuple[Level, int, int]]:
    """Each block's level, start and end. What comes before the first start is given as a header."""
    matches = list(_START.finditer(plain))
    levels = [_LEVELS[match.lastindex] for match in matches]
    starts = [match.start() for match in matches]
    if plain and starts[:1] != [0]:
        levels.insert(0, "header")
        starts.insert(0, 0)
    return list(zip(levels, starts, [*starts[1:], len(plain)], strict=False))


def hl_numbers(plain: str, start: int) -> tuple[int | None, str]:
    """HL01 and HL02 of the block that starts there, as far as it has them."""
    match = _HL.match(plain, start)
    return (int(match[1]) if match[1] else None, match[2]) if match else (None, "")
