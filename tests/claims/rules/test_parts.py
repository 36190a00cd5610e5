import pytest

from claims.rules.x12.fields import read_fields
from claims.rules.x12.guides.loops import INSTITUTIONAL_MAP, PROFESSIONAL_MAP, loops_of
from claims.rules.x12.guides.maps import Loop, read_map
from claims.rules.x12.parts import ANYWHERE, PARTS, PENDS, QUALIFIED
from claims.rules.x12.values import Block

LOOPS = {
    "header": ("HEADER", "1000"),
    "provider": ("2000A", "2010A"),
    "member": ("2000B", "2000C", "2010B", "2010C"),
    "claim": ("2300",),
    "claim's providers": ("2310",),
    "other payer": ("2320", "2330"),
    "line": ("24",),
}
# No rule reads these segments, so they are harmless or pend as a whole, whatever their codes.
UNREAD = {
    *("CL1", "CN1", "CR1", "CR2", "CR3", "CRC", "CTP", "FRM", "HCP", "LIN", "LQ", "MEA", "N4", "NTE", "OI", "PER"),
    *("PRV", "PWK", "SV5", "MIA", "MOA"),
}


def codes_of(element):
    return [code.text for code in element.iterfind("valid_codes/code")]


def lacking(map_name, table):
    """The segments, qualifiers and codes of a guide about which the table says nothing."""
    for segment in read_map(map_name).iter("segment"):
        tag, loop_id = segment.get("xid"), segment.getparent().get("xid")
        if loop_id.endswith("_LOOP"):  # The envelopes, which the checker reads.
            continue
        [loop] = [name for name, ids in LOOPS.items() if loop_id.startswith(ids)]
        if tag not in QUALIFIED and tag not in table[loop]:
            yield f"{loop}: {tag}"
        for element in segment.iter("element"):
            if "N" in (element.findtext("usage"), element.getparent().findtext("usage")):
                continue
            name = element.get("xid").replace("-0", "-")
            name = f"HI01{name[4:]}" if tag == "HI" else name
            if tag in QUALIFIED and name in (f"{tag}01", "HI01-1"):
                listed = {part.partition("=")[0] for part in table[loop]}
                yield from (f"{loop}: {tag}*{code}" for code in codes_of(element) if f"{tag}*{code}" not in listed)
            elif tag not in UNREAD and name not in table[ANYWHERE]:
                yield from (part for code in codes_of(element) if (part := f"{name}={code}") not in table[ANYWHERE])


@pytest.mark.parametrize("map_name", [PROFESSIONAL_MAP, INSTITUTIONAL_MAP])
def test_the_table_has_every_segment_qualifier_and_code_of_the_guide(map_name):
    assert set(lacking(map_name, PARTS)) == set()
    assert not any(parts.get(tag) == "used" for parts in PARTS.values() for tag in UNREAD - {"CL1", "N4"})


def test_the_walk_notices_a_part_that_the_table_lacks():
    gone = {"K3", "DTP*439", "SV103=MJ"}
    table = {loop: parts.keys() - gone for loop, parts in PARTS.items()}
    assert set(lacking(PROFESSIONAL_MAP, table)) == {"claim: K3", "line: K3", "claim: DTP*439", "SV103=MJ"}


def test_the_table_has_every_tag_that_a_dental_claim_may_have():
    """pyx12 has no dental map, so this walks the checker's own list."""
    claim = loops_of("dental")["claim"]
    [line] = [child for child in claim.children if isinstance(child, Loop)]
    tags = {loop: {part.partition("*")[0] for part in parts} for loop, parts in PARTS.items()}
    assert line.tags <= tags["line"]
    assert claim.tags <= tags["claim"] | tags["claim's providers"] | tags["other payer"] | tags["line"]


def read(text, claim_type="professional", transaction_type="CH"):
    blocks = [Block("claim", 1, text.replace("~", "\n"))]
    fields = read_fields(claim_type, blocks, ["*", "^", ":", "~"], transaction_type)
    return fields.accident_marks, fields.unhandled_parts


@pytest.mark.parametrize(
    ("text", "accident", "unhandled"),
    [
        ("CLM~REF*G1*A~NTE*ADD*X~HI*ABK:R69*ABF:I10~NM1*77*2~REF*LU*7~LX*1~SV1*HC:99213*1*UN", [], []),
        ("CLM~REF*LU*MA", ["REF*LU"], []),
        ("CLM*A*1***11:B:1*Y*A*Y*Y**AA:::MA", ["CLM11-1"], []),
        ("CLM~HI*BH:11:D8:20260101*BH:04:D8:20260101~HI*BG:21", ["HI*BH=04"], ["HI*BG=21"]),
        ("CLM~SBR*S*18*******WC", ["SBR09=WC"], []),
        ("CLM~HCP*02*80~LX*1~SV1*IV:X*1*UN*1***********0~AMT*T*1", [], ["HCP", "SV101-1=IV", "SV115", "AMT*T"]),
        ("CLM~DTP*999*D8*20260101~CAS*PR*1*5~REF*900110001", [], ["DTP*999", "CAS", "REF*900"]),
    ],
)
def test_a_part_pends_unless_the_table_lets_it_pass_in_its_loop(text, accident, unhandled):
    assert read(text) == (accident, unhandled)


def test_a_subrogation_demand_pends():
    assert (read("CLM", transaction_type="31"), PARTS[ANYWHERE]["BHT06=31"]) == (([], ["BHT06=31"]), PENDS)
