import pytest

from claims.rules.x12.masking import masked_fields, segments_of
from claims.rules.x12.values import Block, ClaimFields, Party
from formats.text import MASK


def segments(text, kind=None):
    faults = [{"position": 1, "tag": text.split("*")[0], "kind": kind}] if kind else []
    return segments_of([Block("claim", 1, text)], "*", faults)


def shown(text, kind=None):
    return "*".join(segments(text, kind)[0].masked()).replace(MASK, "#")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NM1*IL*1*OKAFOR*AMARA****MI*900110001", "NM1*IL*1*OKAFOR*AMARA****MI*#"),
        ("NM1*IL*2*ACME*****MI*AB", "NM1*IL*2*ACME*****MI*#"),
        ("NM1*QC*1*OKAFOR*ZOË****XX*900110001", "NM1*QC*1*OKAFOR*ZOË****XX*#"),
        ("NM1*85*1*LEE*ANN****34*900110001", "NM1*85*1*LEE*ANN****34*#"),
        ("DMG*D8*19800314*F", "DMG*D8*#*F"),
        ("HI*BH:11:D8:20260101*BH:A1:D8:19800314", "HI*BH:11:D8:20260101*#"),
        ("NTE*ADD*BORN 3/14/80", "NTE*ADD*#"),
        ("K3*SSN900110001", "K3*#"),
        *((f"REF*{code}*900110001", f"REF*{code}*#") for code in ("SY", "Y4", "1W", "23", "IG", "EA", "QQ")),
    ],
)
def test_ids_and_birth_dates_are_masked(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "NM1*85*2*CLINIC 24*****XX*1234567893",
        "NM1*PR*2*SLUICE HEALTH*****PI*SH01",
        "REF*EI*990000001",
        "REF*F8*12345678",
        "N4*BOSTON*MA*021101234",
        "DTP*472*D8*20260310",
    ],
)
def test_what_identifies_no_member_is_shown(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "NM1*IL*1*OKAFOR*AMARA***MI*900110001",
        "NM1*IL*1*OKAFOR*AMARA*****MI*900110001",
        "NM1*IL*1*OKAFOR*MI*900110001",
        "NM1*1*OKAFOR*AMARA****MI*900110001",
        "NM1*85*1*OKAFOR*AMARA****MI*900110001",
        "NM2*IL*1*OKAFOR*AMARA****MI*900110001",
        "NM1|IL|1|OKAFOR|AMARA||||MI|900110001",
        "nm1*IL*1*OKAFOR*AMARA****MI*900110001",
        "900110001",
        "REF*900110001",
        "REF*EI*1REF*SY*900110001",
        "DMG*19800314*F",
        "DMG*D8**19800314",
        "N4*BOSTON*MA*02134DMG*D8*19800314*F",
    ],
)
def test_a_misplaced_value_is_masked_even_if_no_error_was_found(text):
    assert "900110001" not in shown(text)
    assert "19800314" not in shown(text)


def test_a_segment_with_an_error_of_syntax_hides_its_long_numbers():
    assert shown("N3*D8*1980-03-14*F", "invalid") == "N3*D8*#*F"
    assert shown("SV1*HC:99213*15O*UN", "invalid") == "SV1*HC:99213*15O*UN"
    assert shown("DTP*472*D8*20261345", "invalid") == "DTP*472*D8*20261345"
    assert shown("CLM*A1*1500000", "balance") == "CLM*A1*1500000"


def test_a_value_is_masked_in_whichever_field_it_lands():
    person = Party(id="7", tax_id="", birth_date="1980-03-14", gender="19800314", last="OKAFOR")
    provider = Party(id="1234567893", tax_id="900110001")
    fields = ClaimFields(edition=0, provider=provider, subscriber=person, patient=person, currency="USD")
    masked = masked_fields(fields, segments("REF*SY*900110001\nDMG*D8**19800314"))
    assert masked.provider == Party(id="1234567893", tax_id=MASK)
    assert masked.patient == Party(id=MASK, tax_id="", birth_date=MASK, gender=MASK, last="OKAFOR")
