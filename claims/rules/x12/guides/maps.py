"""pyx12's maps of the implementation guides, read into rules."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.resources import files

from lxml import etree

from claims.rules.x12.guides.elements import Element
from claims.rules.x12.guides.patterns import Syntax
from claims.rules.x12.guides.segments import Layout, SegmentRule

_MONEY = {"CLM02", "SV102", "SV203", "AMT02", "SVD02"}
_KEPT_OUTSIDE = {"states", "country", "remark_code", "pos"}  # Not currencies, which say what an amount means.
_DATE_IN_A_FORMAT = "1251"
_BLOCK_LOOPS = {"2000B", "2000C", "2300"}  # Each is walked alone, and not as a part of the loop around it.


@dataclass(eq=False)
class Loop:
    id: str
    name: str
    required: bool
    place: int
    most: int | None
    children: list["Loop | SegmentRule"]

    @cached_property
    def first(self) -> SegmentRule:
        first = self.children[0]
        return first.first if isinstance(first, Loop) else first

    @cached_property
    def tags(self) -> frozenset[str]:
        return frozenset(tag for each in self.children for tag in (each.tags if isinstance(each, Loop) else [each.tag]))


@cache
def read_map(name: str) -> etree._Element:
    parser = etree.XMLParser(remove_blank_text=True, remove_comments=True, resolve_entities=False)
    return etree.fromstring((files("pyx12") / "map" / name).read_bytes(), parser)


def read_loop(map_name: str, loop_id: str) -> Loop:
    """Read a map's first loop with that id. Where a map has the loop twice, the two are the same."""
    return _loop(next(node for node in read_map(map_name).iter("loop") if node.get("xid") == loop_id))


def read_segment(map_name: str, tag: str) -> SegmentRule:
    return _segment(next(node for node in read_map(map_name).iter("segment") if node.get("xid") == tag), "")


def _loop(node: etree._Element) -> Loop:
    loop_id = node.get("xid", "")
    children: list[Loop | SegmentRule] = [
        _loop(child) if child.tag == "loop" else _segment(child, "" if loop_id == "HEADER" else loop_id)
        for child in node.iterchildren("segment", "loop")
        if child.get("xid") not in _BLOCK_LOOPS
    ]
    children.sort(key=lambda child: child.place)
    return Loop(loop_id, *_occurrence(node, "repeat"), children)


def _segment(node: etree._Element, loop_id: str) -> SegmentRule:
    return SegmentRule(node.get("xid", ""), loop_id, *_occurrence(node, "max_use"), partial(_layout, node))


def _occurrence(node: etree._Element, limit: str) -> tuple[str, bool, int, int | None]:
    facts = {child.tag: child.text or "" for child in node.iterchildren("name", "usage", "pos", limit)}
    most = facts.get(limit, "")
    return facts["name"].strip(), facts["usage"] == "R", int(facts["pos"]), int(most) if most.isdigit() else None


def _layout(node: etree._Element) -> Layout:
    elements = tuple(
        _element(child, f"{node.get('xid')}{number:02}")
        for number, child in enumerate(node.iterchildren("element", "composite"), 1)
    )
    notes = [note.text or "" for note in node.iterchildren("syntax")]
    rules = (Syntax(note[0], tuple(int(note[at : at + 2]) for at in range(1, len(note), 2))) for note in notes)
    return elements, tuple(rules)


def _element(node: etree._Element, ref: str) -> Element:
    facts = {child.tag: child.text or "" for child in node}
    name, usage = facts["name"].strip(), facts["usage"]
    if node.tag == "composite":
        parts = [_element(part, f"{ref}-{number}") for number, part in enumerate(node.iterchildren("element"), 1)]
        if usage == "S" and parts and parts[0].usage == "R":  # As pyx12 has it.
            parts[0] = parts[0]._replace(usage="S")
        return Element(ref, name, usage, parts=tuple(parts))
    return Element(
        ref,
        name,
        usage,
        *_data_elements()[facts["data_ele"]],
        codes=_codes(node.find("valid_codes")),
        kept_outside=any(listed.get("external") in _KEPT_OUTSIDE for listed in node.iterchildren("valid_codes")),
        nine_digits=facts.get("regex") == "[0-9]{9}",  # The only pattern that these maps have.
        dated=facts["data_ele"] == _DATE_IN_A_FORMAT and "-" not in ref,
        money=ref in _MONEY,
    )


def _codes(listed: etree._Element | None) -> frozenset[str]:
    if listed is None:
        return frozenset()
    external = listed.get("external")
    return frozenset(code.text or "" for code in listed) | (code_lists()[external] if external else frozenset())


@cache
def _data_elements() -> dict[str, tuple[str, int, int]]:
    return {
        node.attrib["ele_num"]: (node.attrib["data_type"], int(node.attrib["min_len"]), int(node.attrib["max_len"]))
        for node in read_map("dataele.xml")
    }


@cache
def code_lists() -> dict[str, frozenset[str]]:
    return {
        node.findtext("id", ""): frozenset(code.text or "" for code in node.iter("code"))
        for node in read_map("codes.xml")
    }
