"""The values that Sluice uses, read from a claim's segments. What cannot be read is left empty."""

import re
from datetime import date
from decimal import Decimal
from functools import lru_cache

from claims.rules.elements import FORMS, cents
from claims.rules.envelopes import MAX_SHOWN
from claims.rules.guides import SERVICES
from claims.rules.values import Block, ClaimFields, ClaimType, LineFields, Party

Values = list[str]  # A segment's elements, with the tag at 0.

_PADDING = [""] * 10
_NONE = ["", *_PADDING]
_NUMBER = re.compile(FORMS["R"].pattern)
_DAY = re.compile("[0-9]{8}")
_DIAGNOSES = {"ABK", "BK", "ABF", "BF"}  # The principal one and the others, in ICD-10 and ICD-9.


def read_fields(claim_type: ClaimType, blocks: list[Block], delimiters: list[str]) -> ClaimFields:
    element, _, component, _ = delimiters
    texts = {level: text for level, _, text in blocks}
    claim, *lines = _cut(_segments(texts.get("claim", ""), element), "LX")
    claim, *other_payers = _cut(claim, "SBR")
    insured = _segments(texts.get("subscriber", ""), element)
    dependent = _segments(texts["patient"], element) if "patient" in texts else None
    subscriber, policy = _party(insured, "IL"), _find(insured, "SBR")
    location = _find(claim, "CLM")[5].split(component) + _PADDING
    statement_from, statement_to = _period(_find(claim, "DTP", "434"))
    default_date = _find(claim, "DTP", "472") if claim_type == "dental" else _NONE
    codes = (each.split(component) for values in claim if values[0] == "HI" for each in values[1:] if each)
    return {
        "provider": _provider(texts.get("provider", ""), element).copy(),
        "subscriber": subscriber,
        "patient": subscriber if dependent is None else _party(dependent, "QC"),
        "relationship": "18" if dependent is None else _find(dependent, "PAT")[1],
        "group": policy[3],
        "responsibility": policy[1],
        "facility": location[0],
        "frequency": location[2],
        "original_claim": _find(claim, "REF", "F8")[2],
        "statement_from": statement_from,
        "statement_to": statement_to,
        "diagnoses": [code[1] for code in codes if code[0] in _DIAGNOSES and len(code) > 1],
        "others_paid": sum(cents(_find(payer, "AMT", "D")[2]) or 0 for payer in other_payers),
        "predetermination": claim_type == "dental" and _find(claim, "CLM")[19:20] == ["PB"],
        "lines": [_line(claim_type, line, component, default_date) for line in lines],
    }


def _segments(text: str, separator: str) -> list[Values]:
    return [
        (line.split(separator) if len(line) <= MAX_SHOWN else [each[:MAX_SHOWN] for each in line.split(separator)])
        + _PADDING
        for line in text.split("\n")
    ]


def _cut(segments: list[Values], tag: str) -> list[list[Values]]:
    """What comes before the first segment with that tag, then each with what follows it."""
    parts: list[list[Values]] = [[]]
    for values in segments:
        if values[0] == tag:
            parts.append([])
        parts[-1].append(values)
    return parts


def _find(segments: list[Values], tag: str, qualifier: str = "") -> Values:
    for values in segments:
        if values[0] == tag and (not qualifier or values[1] == qualifier):
            return values
    return _NONE


@lru_cache(maxsize=64)
def _provider(text: str, separator: str) -> Party:
    """Many claims share one."""
    return _party(_segments(text, separator), "85")


def _name_loop(segments: list[Values], role: str) -> list[Values]:
    loop: list[Values] = []
    for values in segments:
        if values[0] == "NM1" and loop:
            break
        if loop or (values[0] == "NM1" and values[1] == role):
            loop.append(values)
    return loop


def _party(segments: list[Values], role: str) -> Party:
    loop = _name_loop(segments, role)
    name, town, person = _find(loop, "NM1"), _find(loop, "N4"), _find(loop, "DMG")
    return {
        "id": name[9],
        "last": name[3],
        "first": name[4],
        "is_person": name[2] == "1",
        "tax_id": (_find(loop, "REF", "EI")[2] or _find(loop, "REF", "SY")[2]) if role == "85" else "",
        "birth_date": _day(person[2]),
        "gender": person[3],
        "street": _find(loop, "N3")[1],
        "city": town[1],
        "state": town[2],
        "postal_code": town[3],
    }


def _line(claim_type: ClaimType, segments: list[Values], component: str, default_date: Values) -> LineFields:
    service = SERVICES[claim_type]
    values, dated = _find(segments, service.tag), _find(segments, "DTP", "472")
    procedure = values[service.procedure].split(component) + _PADDING
    units = values[service.units] or ("1" if claim_type == "dental" else "")
    first, last = _period(default_date if dated is _NONE else dated)
    return {
        "code": procedure[1],
        "modifiers": [modifier for modifier in procedure[2:6] if modifier],
        "revenue_code": values[1] if claim_type == "institutional" else "",
        "units": _plain(units),
        "charged": cents(values[service.charge]) or 0,
        "date": first,
        "date_to": last,
        "control": _find(segments, "REF", "6R")[2],
        "others_paid": sum([cents(each[2]) or 0 for each in segments if each[0] == "SVD"]),
    }


@lru_cache(maxsize=256)
def _plain(number: str) -> str:
    return f"{Decimal(number).normalize():f}" if _NUMBER.fullmatch(number) else ""


def _period(values: Values) -> tuple[str, str]:
    """Its last day is "" unless it is a range."""
    first, _, last = values[3].partition("-")
    return _day(first), _day(last)


@lru_cache(maxsize=1024)
def _day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat() if _DAY.fullmatch(text) else ""
    except ValueError:
        return ""
