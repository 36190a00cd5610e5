"""Says how the outcomes of disturbed work differ from those of undisturbed work."""

import re
from collections import Counter

ROWS_SHOWN, WIDTH = 2, 200


def report(expected: dict[str, list[str]], found: dict[str, list[str]]) -> list[str]:
    """Print a line for each part, and the first rows that differ. Give the parts that differ or show nothing."""
    failed = []
    for part, rows in expected.items():
        missing, extra = Counter(rows) - Counter(found[part]), Counter(found[part]) - Counter(rows)
        if not rows:
            print(f"{part}: NONE, so nothing is compared.")
        elif missing or extra:
            print(f"{part}: DIFFERENT. Of {len(rows):,}, {missing.total():,} missing and {extra.total():,} unexpected.")
            _show(sorted(missing)[:ROWS_SHOWN], sorted(extra))
        else:
            print(f"{part}: {len(rows):,}, the same.")
            continue
        failed.append(part)
    return failed


def _show(missing: list[str], extra: list[str]) -> None:
    """Set each missing row beside the unexpected one that is most like it."""
    for row in missing:
        other = _most_like(row, extra)
        first_difference = next((at for at, (a, b) in enumerate(zip(row, other, strict=False)) if a != b), 0)
        start = max(0, first_difference - WIDTH // 2)
        print(f"  expected  {_cut(row, start)}\n  found     {_cut(other, start)}")
    for row in [] if missing else extra[:ROWS_SHOWN]:
        print(f"  found     {_cut(row, 0)}")


def _most_like(row: str, others: list[str]) -> str:
    words = set(re.findall(r"\w+", row))
    return min(others, key=lambda other: len(words ^ set(re.findall(r"\w+", other))), default="nothing")


def _cut(row: str, start: int) -> str:
    return "…" * bool(start) + row[start : start + WIDTH] + "…" * (len(row) > start + WIDTH)
