"""The envelopes of a received X12 file and what is wrong with it, which is what a reply is written from."""

import re
from typing import Literal, TypedDict

Level = Literal["interchange", "group", "set", "header", "provider", "subscriber", "patient", "claim"]
Kind = Literal["missing", "invalid", "balance", "check digit"]
TAG = re.compile("[A-Z][A-Z0-9]{1,2}")


class Fault(TypedDict):
    """Something wrong with a file. An error rejects everything under its level."""

    level: Level  # "set" is ST and SE themselves; "header" is the rest of a set that is in no provider's loop.
    position: int  # Of the segment in the file, from 1. For one that is missing, where that was noticed.
    line: int
    tag: str
    loop: str  # Such as 2010BA, or "".
    element: str  # Such as CLM02 or SV101-2, or "" for the whole segment.
    # By level, the code for TA105, AK905 or IK502. Below those, for IK403 if it names an element, else for IK304.
    # It is "" for what is no fault of syntax, such as a claim that does not balance.
    code: str
    kind: Kind
    message: str  # It may quote codes and amounts, but nothing that could identify a person.
    warning: bool


class SetEnvelope(TypedDict):
    position: int  # Of its ST.
    control: str  # ST02
    version: str  # ST03, else GS08
    identifier: str  # ST01
    faults: list[Fault]  # Of level "set".


class GroupEnvelope(TypedDict):
    header: list[str]  # The elements of GS, with the tag at 0.
    stated_sets: str  # GE01
    faults: list[Fault]  # Of level "group".


class InterchangeEnvelope(TypedDict):
    header: list[str]  # The elements of ISA, with the tag at 0 and their padding taken off. ISA02 and ISA04 are "".
    delimiters: list[str]  # Element, repetition, component, segment.
    digest: str  # Of its content after the ISA, and of ISA15: the same whatever its line ends, wrapping or encoding.
    faults: list[Fault]  # Of level "interchange".
