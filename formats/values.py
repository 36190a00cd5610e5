"""Values as people type them, and the one canonical form of each data type.

A spelling is accepted only if it can mean one thing. Each function raises `Invalid` for any other.
"""

import re
import unicodedata
from calendar import month_name
from collections.abc import Callable
from datetime import date
from enum import StrEnum


class DataType(StrEnum):
    TEXT = "Text"
    INTEGER = "Integer"
    DECIMAL = "Decimal"
    PERCENT = "Percent"
    MONEY = "Money"
    DATE = "Date"

    @property
    def is_numeric(self) -> bool:
        return self not in (DataType.TEXT, DataType.DATE)


class Invalid(ValueError):
    """A value that its field refuses. The message completes "The value …", and never quotes it."""


LONGEST_TEXT = 4000
LONGEST_INDEXED_TEXT = 255
MOST_WHOLE_DIGITS = 15
MOST_DECIMALS = 20

# Pasted text brings these along: soft hyphen, zero-width space, direction marks, word joiner and byte order mark.
INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
WHITE_SPACE = re.compile(r"\s+")
FOREIGN_DIGIT = re.compile(r"(?![0-9])\d")
EXPONENT = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+[eE][+-]?|[eE][+-])[0-9]+")

NUMBER = re.compile(r"([^0-9.,]*)([0-9.,](?:[0-9.,' ]*[0-9.,])?)([^0-9]*)")
GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,' ])[0-9]{3}(?:\1[0-9]{3})*")
SIGNS = {"#": "", "+#": "", "-#": "-", "#-": "-", "(#)": "-"}
UNITS = {DataType.MONEY: re.compile(r"US\$|USD|[$€£]", re.IGNORECASE), DataType.PERCENT: re.compile("%$")}
EXAMPLES = {DataType.INTEGER: "1200", DataType.DECIMAL: "37.5", DataType.PERCENT: "12.5", DataType.MONEY: "1200.50"}

ZONE = r"(?:Z|UTC|GMT|[+-]\d\d:?\d\d|[+-]\d\d)"
TIME_OF_DAY = re.compile(
    rf"(?:T|,? )(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?: ?{ZONE})?$|(?:Z|[+-]\d\d:\d\d)$",
    re.IGNORECASE,
)
YEAR_FIRST = re.compile(r"(\d{4})([-/. ])(\d\d?)\2(\d\d?)|(\d{4})()(\d\d)(\d\d)")
YEAR_LAST = re.compile(r"(\d\d?)([-/. ]|\. )(\d\d?)\2(\d{4}|\d\d)")
DAY_THEN_MONTH = re.compile(r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]+)\.?,?[-/ ]?(?P<year>\d{4}|\d\d)")
MONTH_THEN_DAY = re.compile(r"(?P<month>[a-z]+)\.?[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?P<year>\d{4}|\d\d)")
MONTHS = {name.lower()[:size]: number for number, name in enumerate(month_name) if name for size in (3, 4, None)}
DATE_FORM = "Use a form such as 1984-02-28."


def canonical_text(text: str, longest: int = LONGEST_TEXT) -> str:
    if "\ufffd" in text:
        raise Invalid("has a character that was lost when the file was saved. Type it again, and save as UTF-8.")
    if len(text) <= LONGEST_TEXT:
        text = unicodedata.normalize("NFC", text if text.isprintable() else _visible(text))
    if len(text) > longest:
        raise Invalid(f"has more than {longest:,} characters, which is the limit. Shorten it.")
    return text


def _visible(text: str) -> str:
    if CONTROL.search(text):
        raise Invalid("has a control character. Remove it, or save the file as UTF-8.")
    text = WHITE_SPACE.sub(lambda run: " " if run[0].strip(" ") else run[0], INVISIBLE.sub("", text)).strip()
    if not text:
        raise Invalid("has only invisible characters. Remove them.")
    return text


def intact_digits(text: str) -> str:
    """Refuse what looks like a string of digits, but would never equal the one that was meant."""
    if EXPONENT.fullmatch(text):
        raise Invalid("has an exponent, as when a spreadsheet shortens a long number. Write out all its digits.")
    refuse_foreign_digits(text)
    return text


def refuse_foreign_digits(text: str) -> None:
    if not text.isascii() and FOREIGN_DIGIT.search(text):
        raise Invalid("has digits other than 0 to 9. Type it again with those.")


def canonical_date(text: str) -> str:
    text = intact_digits(canonical_text(text, LONGEST_INDEXED_TEXT))
    year, month, day = date_parts(without_time(text))
    if len(year) == 2:
        raise Invalid(f"has a two-digit year, which leaves the century open. {DATE_FORM}")
    if year < "1000":
        raise Invalid(f"is not a date. {DATE_FORM}")
    try:
        return date(int(year), month, day).isoformat()
    except ValueError:
        raise Invalid(f"is not a date that exists. Check its day and month. {DATE_FORM}") from None


def without_time(text: str) -> str:
    return TIME_OF_DAY.sub("", " ".join(text.split())).lower()


def date_parts(text: str) -> tuple[str, int, int]:
    if found := YEAR_FIRST.fullmatch(text):
        year, month, day = filter(str.isdigit, found.groups(""))
        return year, int(month), int(day)
    if found := YEAR_LAST.fullmatch(text):
        smaller, larger = sorted((int(found[1]), int(found[3])))
        if 0 < smaller < larger <= 12 and len(found[4]) == 4:
            raise Invalid(f"is ambiguous: either its day or its month could come first. {DATE_FORM}")
        return found[4], smaller, larger
    if (found := DAY_THEN_MONTH.fullmatch(text) or MONTH_THEN_DAY.fullmatch(text)) and found["month"] in MONTHS:
        return found["year"], MONTHS[found["month"]], int(found["day"])
    raise Invalid(f"is not a date. {DATE_FORM}")


def canonical_number(text: str, data_type: DataType, most_digits: int = MOST_WHOLE_DIGITS) -> str:
    sign, whole, decimals = _number_parts(intact_digits(canonical_text(text, LONGEST_INDEXED_TEXT)), data_type)
    whole, decimals = whole.lstrip("0") or "0", decimals.rstrip("0")
    if len(whole) > most_digits or len(decimals) > MOST_DECIMALS:
        raise Invalid(f"has too many digits. The limit is {most_digits}, and {MOST_DECIMALS} decimals.")
    if whole == "0" and not decimals:
        sign = ""
    if data_type is DataType.INTEGER and decimals:
        raise Invalid("is not a whole number. Round it.")
    if data_type is DataType.MONEY:
        if len(decimals) > 2:
            raise Invalid("has more than two decimals. Round it to whole cents.")
        decimals = decimals.ljust(2, "0")
    return f"{sign}{whole}.{decimals}" if decimals else sign + whole


def _number_parts(text: str, data_type: DataType) -> tuple[str, str, str]:
    form = f"Use a form such as {EXAMPLES[data_type]}."
    if unit := UNITS.get(data_type):
        text = unit.sub("", text, count=1)
    if found := NUMBER.fullmatch(text.replace("\u2212", "-").replace("\u2019", "'")):
        before, digits, after = found.groups()
        sign = SIGNS.get(f"{before}#{after}".replace(" ", ""))
        if _is_ambiguous(digits, data_type):
            mark = "comma" if "," in digits else "point"
            raise Invalid(f"is ambiguous: its {mark} could mark thousands or decimals. {form}")
        whole, decimals = _split_at_decimal_mark(digits)
        if sign is not None and (whole + decimals).isdigit():
            return sign, whole, decimals
    raise Invalid(f"is not {'an amount of money' if data_type is DataType.MONEY else 'a number'}. {form}")


def _is_ambiguous(digits: str, data_type: DataType) -> bool:
    """Whether a lone mark could separate thousands or decimals.

    1.234 is taken as decimals in types that can have three, and 1,234 as thousands in types that cannot.
    """
    doubtful_mark = "," if data_type in (DataType.DECIMAL, DataType.PERCENT) else "."
    return digits.count(doubtful_mark) == 1 and GROUPED.fullmatch(digits) is not None


def _split_at_decimal_mark(digits: str) -> tuple[str, str]:
    grouped = GROUPED.match(digits)
    if grouped and not (grouped[1] == "." and digits.count(".") == 1 and "," not in digits):
        rest = digits[grouped.end() :]
        if not rest or (rest[0] in ".," and rest[0] != grouped[1]):
            return grouped[0].replace(grouped[1], ""), rest[1:]
    whole, _, decimals = digits.partition("." if "." in digits else ",")
    return whole, decimals


def parser(data_type: DataType, longest: int = LONGEST_TEXT) -> Callable[[str], str]:
    """The function that gives a value of this type its canonical form."""
    if data_type is DataType.TEXT:
        return lambda text: canonical_text(text, longest)
    if data_type is DataType.DATE:
        return canonical_date
    return lambda text: canonical_number(text, data_type)


def yes_or_no(text: str) -> bool:
    word = canonical_text(text).casefold()
    if word in ("yes", "y", "true", "t", "1", "1.0"):
        return True
    if word in ("no", "n", "false", "f", "0", "0.0"):
        return False
    raise Invalid("is neither yes nor no. Write one of those.")
