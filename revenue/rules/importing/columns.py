"""What becomes of each column that a meter file has beside those that are read: it is harmless, or stops the file.

A column is known by the words of its heading and judged by its values, so a unit column that only says kWh passes.
"""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from formats.errors import FormatError
from formats.quoting import quoted
from formats.tables.reader import folded
from formats.values import Invalid
from revenue.rules.importing import cells, times
from revenue.rules.importing.layouts import EVENTS, POINTS, READINGS
from revenue.rules.vocabulary import Quality


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


KWH = _set("kwh kwhhh kilowatthour kilowatthours")
OTHER_UNITS = _set(
    "wh mwh gwh w kw mw watt watts watthour watthours megawatt kva kvah kvar kvarh varh vah mj gj therm therms ccf "
    "mcf m3 gal gallons litres liters pulses wattstunden"
)
DELIVERED = _set("delivered del import imported consumption consumed usage forward fwd")
DELIVERED_CODE = re.compile(r"d|e1|0*1|a\+|\+a|180|(1-\d+:)?1\.(8|29)\.0([.*]255)?", re.IGNORECASE)  # The last is OBIS.
RECEIVED = _set("received rec export exported generation generated production solar reverse")
RUNNING_TOTAL = _set("register cumulative cum accumulated odometer index")
OTHER_COMMODITIES = _set("gas water steam")
NOT_ACTUAL = frozenset(word for word, quality in cells.QUALITIES.items() if quality and word[1:])
IN_ORDER = _set("active connected confirmed validated verified passed approved accepted complete real normal v 0")
END = _set("end ending ended until stop restored disconnect disconnected")
TAKEN_AS_GOOD = (
    "but every row would be taken as good. If it is the readings' quality, name it with --quality-column, or Quality "
    "column in the admin."
)
INTERVAL_LENGTH = re.compile(
    r"(pt)?(0*(5|10|15|30|60)(00)?|300|900|1800|3600|1440|86400|0?100(00)?)(m[a-z]*|s[a-z]*)?"
    r"|(pt?)?(1|24|half|quarter)?(h|hr|hours?|hourly)|p?1?(d|day|daily)"
)


class Cell(NamedTuple):
    text: str
    timestamp: str  # Of the cell's row.
    zones: Collection[str]  # The time zones in which the file's times may be read.


def _always(cell: Cell) -> bool:
    return True


def _never(cell: Cell) -> bool:
    return False


def _is_one(cell: Cell) -> bool:
    return bool(re.fullmatch(r"x? ?1([.,]0{1,2}|\.0+|:1)?", cell.text))


def _is_zero(cell: Cell) -> bool:
    return not cell.text.strip("0.,")


def _is_no(cell: Cell) -> bool:
    return folded(cell.text) in ("0", "no", "n", "none", "false", "a", "actual")


def _is_yes(cell: Cell) -> bool:
    return folded(cell.text) in ("1", "yes", "y", "true", "a", "actual", "valid")


def _is_actual(cell: Cell) -> bool:
    return folded(cell.text) in IN_ORDER or cells.QUALITIES.get(folded(cell.text) or cell.text) is Quality.ACTUAL


def _is_delivered_kwh(cell: Cell) -> bool:
    words = words_of(cell.text) - {folded(cell.text)} or {folded(cell.text)}
    return folded(cell.text) in KWH or bool(words & KWH and words <= KWH | DELIVERED)


def _is_delivered(cell: Cell) -> bool:
    words = words_of(cell.text)
    named = words & DELIVERED and not words & (RECEIVED | OTHER_UNITS | {"net", "reactive"})
    return bool(named or DELIVERED_CODE.fullmatch(cell.text)) or _is_delivered_kwh(cell)


def _is_zone_in_use(cell: Cell) -> bool:
    zone = "utc" if folded(cell.text) in ("z", "gmt", "0", "00", "0000") else folded(cell.text)
    return set(map(folded, cell.zones)) == {zone} or times.has_offset(cell.timestamp)


def _restates_timestamp(cell: Cell) -> bool:
    whole = cell.timestamp.replace("T", " ")
    if f" {cell.text.replace('T', ' ').removesuffix(' 00:00:00')}" in f" {whole}" and len(cell.text) > 3:
        return True
    with suppress(Invalid):
        for seconds in times.local_times(cell.timestamp).values():
            parts = f"{times.EPOCH + timedelta(seconds=seconds):%A %a %d %H %M %H:%M %H:%M:%S}".lower().split()
            if cell.text.lower().lstrip("0") in (part.lstrip("0") for part in parts):
                return True
    return False


def _ends_interval(cell: Cell) -> bool:
    """Whether a cell can be its interval's end: a time of day, or within a day (and a clock change) of the start."""
    if ":" in cell.text and times.CLOCK.fullmatch(cell.text):
        return True
    try:
        starts, ends = times.local_times(cell.timestamp), times.local_times(cell.text)
    except Invalid:
        return False
    return any(-3600 <= ends[order] - starts[order] <= times.DAY + 3600 for order in starts.keys() & ends.keys())


def _is_idle_remark(cell: Cell) -> bool:
    """Whether free text is harmless: it does not call the row an estimate, or energy other than kWh delivered."""
    words = words_of(cell.text)
    sent_back = words & RECEIVED and words & (KWH | {"energy"})
    return not (sent_back or words & {"estimated", "estimate", "interpolated", "substituted", "wh", "mwh", "kvarh"})


def _is_label(cell: Cell) -> bool:
    """Whether a cell is a name or a remark, and so harmless. A number, a time or a short code could mean anything."""
    words = words_of(cell.text)
    telling = OTHER_UNITS | OTHER_COMMODITIES | RECEIVED | RUNNING_TOTAL | NOT_ACTUAL
    named = len(cell.text) > 3 and re.match(r"[^\W\d]|\d+\w? \w{3}", cell.text) and not words & telling
    return bool(named) or folded(cell.text) in KWH or _is_actual(cell)


class Meaning(NamedTuple):
    name: str
    words: frozenset[str]  # A heading with one of these, or that is one when run together, has this meaning.
    is_harmless: Callable[[Cell], bool]  # An empty cell always is.
    contents: Collection[str] = (READINGS, EVENTS, POINTS)
    cause: str = ""  # Follows the column's heading and the value that stops it.
    by_timestamp: bool = False  # `is_harmless` looks at the row's timestamp.


# A column takes the first meaning that fits its heading.
MEANINGS = [
    Meaning(
        "bookkeeping or another measurement",
        _set(
            "price cost charge created updated modified loaded inserted extracted exportdate exportedat loaddate "
            "installed install temperature temp voltage volts amps powerfactor pf frequency kvarh kvar kvah kva "
            "unitrate businessunit dayofweek weekday currency usd eur gbp humidity weather hdd cdd revision processed "
            "published receivedat receiveddate importedat importdate touperiod billingperiod billingcycle unitnumber "
            "unitno accountstatus accounttype customertype metertype premisetype ratetype tarifftype"
        ),
        _always,
    ),
    Meaning(
        "power of ten",
        _set("ten exponent scaler"),
        _is_zero,
        (READINGS, POINTS),
        "and readings would not be scaled by it. Export kWh with the power of ten applied.",
    ),
    Meaning(
        "commodity",
        _set("commodity fuel servicetype"),
        lambda cell: folded(cell.text) in ("e", "el") or _is_label(cell),
        (READINGS,),
        "but every row would be read as electricity. Export that alone.",
    ),
    Meaning(
        "multiplier",
        _set("multiplier mult multiplication factor ratio scale scalar scaling constant ct ctr k kh kr"),
        _is_one,
        (READINGS, POINTS),
        "and readings would not be multiplied by it. Export kWh with the multiplier applied.",
    ),
    Meaning(
        "unit",
        _set("unit units uom measure"),
        _is_delivered_kwh,
        (READINGS,),
        "but every value would be read as kWh. Export the use in kWh.",
    ),
    Meaning("estimated", _set("estimated estimate est substituted"), _is_no, (READINGS,), TAKEN_AS_GOOD),
    Meaning("valid", _set("valid actual"), _is_yes, (READINGS,), TAKEN_AS_GOOD),
    Meaning(
        "status",
        _set("status quality flag flags vee validation validity readstate readingstate"),
        _is_actual,
        cause=TAKEN_AS_GOOD,
    ),
    Meaning(
        "channel",
        _set("channel chan ch direction dir flow register obis suffix stream"),
        _is_delivered,
        (READINGS,),
        "but every row would be read as energy delivered. Export the delivered channel alone.",
    ),
    Meaning(
        "event",
        _set("event events alarm tamper outage"),
        _is_no,
        (READINGS,),
        "which would be lost. Import meter events in a file of their own.",
    ),
    Meaning(
        "time zone",
        _set("timezone tz offset dst"),
        _is_zone_in_use,
        (READINGS, EVENTS),
        "but the times would not be read in that zone. Give the zone with --timezone, or Time zone in the admin.",
        by_timestamp=True,
    ),
    Meaning(
        "interval's end",
        END,
        _ends_interval,
        (READINGS,),
        "which does not end an interval or a day that starts at the row's timestamp. Export intervals or days.",
        by_timestamp=True,
    ),
    Meaning(
        "end",
        END | _set("duration"),
        _never,
        (EVENTS, POINTS),
        'which would be lost. An outage\'s end goes in the column "end", and a point\'s in "inactive_since".',
    ),
    Meaning(
        "interval's length",
        _set("duration length interval minutes resolution"),
        lambda cell: bool(INTERVAL_LENGTH.fullmatch(folded(cell.text))),
        (READINGS,),
        "which is not the length of an interval or a day. Give each row's date and time in one column.",
    ),
    Meaning(
        "second time",
        _set("time date datetime timestamp hour hr minute day days period start slot"),
        _restates_timestamp,
        (READINGS, EVENTS),
        "but only one column's time is read. Give each row's date and time in one column.",
        by_timestamp=True,
    ),
    Meaning(
        "second energy",
        KWH | RECEIVED | _set("wh mwh energy usage consumption delivered"),
        _is_zero,
        (READINGS,),
        "but only one column's energy is read. Export the whole use in one column.",
    ),
    Meaning(
        "kind of reading",
        _set("type kind method"),
        _is_label,
        (READINGS,),
        "but every row would be read as actual use. Export that alone.",
    ),
    Meaning(
        "remark",
        _set("note notes comment comments remark remarks description source state"),
        _is_idle_remark,
        (READINGS,),
        "but every row would be read as kWh that were delivered and measured. Export those alone, or give a quality.",
    ),
    Meaning(
        "description",
        _set(
            "id no number num serial ref meter mpan nmi account customer name address street city town postcode zip "
            "region area zone district site premise location latitude longitude lat lon feeder transformer substation "
            "circuit phase route cycle tariff rate class group acorn stdortou source file row line year month week "
            "demand kw note notes comment comments remark remarks description severity priority tou season province "
            "county country apt utility company supplier retailer esiid sdp device batch version seq sequence holiday "
            "weekend"
        ),
        _always,
    ),
    Meaning("a service point's detail", frozenset(), _always, (POINTS,)),
    Meaning(
        "unknown",
        frozenset(),
        _is_label,
        cause="and it is not known whether that changes what the row means.",
    ),
]


@lru_cache(4096)
def words_of(text: str) -> frozenset[str]:
    """A text's words in lower case, split at spaces, punctuation and capitals, and also the whole text run together."""
    spaced = re.sub(r"(?i:kwh|mwh|kvarh|kvah|m3)|kW", lambda unit: f" {unit[0].lower()} ", text)
    return frozenset([folded(text), *map(str.lower, re.findall(r"m3|[A-Z]+(?![a-z])|[A-Z]?[a-z]+", spaced))])


def meaning_of(heading: str, contents: str) -> Meaning:
    words = words_of(heading)
    return next(each for each in MEANINGS if contents in each.contents and (not each.words or each.words & words))


def check_values(
    heading: str, contents: str, texts: Iterable[str], timestamps: Iterable[str], zones: Collection[str]
) -> None:
    """Refuse the file unless these values of a column that is not read are all harmless."""
    meaning = meaning_of(heading, contents)
    if meaning.is_harmless is _always:
        return
    pairs = zip(texts, timestamps, strict=True) if meaning.by_timestamp else ((text, "") for text in texts)
    for text, timestamp in dict.fromkeys(pairs):
        if not (cells.is_missing(text) or meaning.is_harmless(Cell(text, timestamp, zones))):
            raise FormatError(
                f"The column {quoted(heading)} has {quoted(text)}, {meaning.cause} If the column changes nothing, "
                "name it with --ignore-columns, or Columns to ignore in the admin."
            )


# Of the columns that are read: the field, words that its heading must not have, and why.
MISLEADING_HEADINGS = [
    ("kwh", OTHER_UNITS, "names a unit other than kWh. Export the use in kWh."),
    ("kwh", RECEIVED, "names energy that was sent to the grid. Export the energy delivered."),
    ("kwh", RUNNING_TOTAL, "names a register's running total. Export the use in each interval or day."),
    ("time", END, "names the end of each interval, but times are read as starts. Export the intervals' starts."),
]


def check_headings(headings: dict[str, str]) -> None:
    """Refuse a file of readings whose own headings, by field, say that they would be misread."""
    for field, words, cause in MISLEADING_HEADINGS:
        if words & words_of(headings[field]):
            raise FormatError(f"The heading {quoted(headings[field])} {cause}")


def check_units_row(first_value: str) -> None:
    """Refuse a file that gives a unit other than kWh in a row below its headings."""
    if folded(first_value) in OTHER_UNITS:
        raise FormatError(f"The row below its headings gives the unit as {quoted(first_value)}. Export the use in kWh.")


# Patterns that refuse a title row. A unit that follows a number, as in "Total: 1.2 MWh", is that number's alone.
MISLEADING_TITLES = {
    r"(?<![\d.] )\b(wh|mwh|gwh|kvarh|kvah|therms|ccf|(?<!kilo[- ])(mega)?watt[- ]?hours)\b"
    r"|\b(units?|uom|in)\W+(kw|mw|watts)\b": "a unit other than kWh. Export the use in kWh",
    r"\b(multiplier|mult|ct ratio|meter (constant|factor))\W+(?!1(\.0+|:1)?(?![\d.,:]))\d[\d.,:]*": (
        "a multiplier, which would not be applied. Export kWh with the multiplier applied"
    ),
    r"\b(interval|hour)[- ]ending\b": "the intervals' ends, but times are read as starts. Export the starts",
}


def check_titles(titles: Iterable[str]) -> None:
    """Refuse a file of readings whose title rows say that they would be misread."""
    for title in titles:
        for pattern, cause in MISLEADING_TITLES.items():
            if found := re.search(pattern, title, re.IGNORECASE):
                raise FormatError(
                    f"A row above its headings has {quoted(found[0])}, which names {cause}. If that row says nothing "
                    "about the readings, delete it."
                )


def check_not_totals(headings: dict[str, str], titles: Iterable[str]) -> None:
    """Refuse a file with at most one reading a week for each point, if its headings or titles call them totals."""
    periods = _set("weekly monthly bimonthly quarterly")
    named = [headings[field] for field in ("time", "kwh") if words_of(headings[field]) & (periods | {"week", "month"})]
    for text in named or [title for title in titles if words_of(title) & periods]:
        raise FormatError(
            f"{quoted(text)} says that the values are weekly or monthly totals, but each would be taken for one "
            "day's use. Export the use in each interval or day."
        )
