"""The cell by which a row of a workbook of rejects names the rejected records that it stands for."""

import re

DAMAGED = 'The cell under "Rejected record" is not as Sluice wrote it. Put it back, or download the workbook again.'
_ORIGIN = re.compile(r"\s*file\s*(\d{1,9})\s*record\s*(\d{1,9})\s*", re.IGNORECASE | re.ASCII)


def origin_text(origins: list[list[int]]) -> str:
    """The cell's text. It is written in words, since a spreadsheet would take 7-4 for a date."""
    return " ".join(f"File {file} record {number}" for file, number in origins)


def origins_in(text: str) -> list[list[int]] | None:
    """The file and record numbers in a cell, or None if the text is not as `origin_text` writes it."""
    return None if _ORIGIN.sub("", text) else [[int(file), int(number)] for file, number in _ORIGIN.findall(text)]
