"""Small 837 files, built from lists of segments and damaged."""

import io
import json
from pathlib import Path

from claims.rules.x12.checking.checker import check
from claims.rules.x12.splitting.splitter import split
from claims.rules.x12.values import Checked, is_rejected
from formats.blocks import no_tick

EXAMPLES = Path(__file__).parents[2] / "examples" / "claims"
PROFESSIONAL, INSTITUTIONAL, DENTAL = "005010X222A1", "005010X223A2", "005010X224A2"


def claim(control="A1", charges=("150",), total=None):
    """A professional one, which balances unless `total` says otherwise."""
    total = total or f"{sum(map(float, charges)):.2f}".removesuffix(".00")
    segments = [f"CLM*{control}*{total}***11:B:1*Y*A*Y*Y", "HI*ABK:R69"]
    for number, charge in enumerate(charges, 1):
        segments += [f"LX*{number}", f"SV1*HC:99213*{charge}*UN*1***1", "DTP*472*D8*20260310"]
    return segments


def provider(npi="1234567893"):
    name = f"NM1*85*2*HARBOR CLINIC*****XX*{npi}"
    return ["HL*?**20*1", name, "N3*1 DOCK RD", "N4*BOSTON*MA*021101234", "REF*EI*990000001"]


def subscriber(last="OKAFOR", member="900110001"):
    name, payer = f"NM1*IL*1*{last}*AMARA****MI*{member}", "NM1*PR*2*SLUICE HEALTH*****PI*SH01"
    details = ["N3*12 ELM ST", "N4*BOSTON*MA*02134", "DMG*D8*19800314*F"]
    return ["HL*?*?*22*0", "SBR*P*18*2012******CI", name, *details, payer]


def patient(first="ZOE"):
    name = f"NM1*QC*1*OKAFOR*{first}"
    return ["HL*?*?*23*0", "PAT*19", name, "N3*12 ELM ST", "N4*BOSTON*MA*02134", "DMG*D8*20150630*F"]


def claims(count, prefix="A"):
    """The loops of a set with one provider, and a subscriber for each claim: A1, A2 and so on."""
    return provider() + [each for number in range(count) for each in subscriber() + claim(f"{prefix}{number + 1}")]


def transaction_set(loops, control="0001", version=PROFESSIONAL, submitter="HB01", purpose="CH"):
    """It numbers the HLs that have a ? for a number."""
    header = [
        f"ST*837*{control}*{version}",
        f"BHT*0019*00*B{control}*20260901*0800*{purpose}",
        f"NM1*41*2*HARBOR BILLING*****46*{submitter}",
        "PER*IC*CLAIMS DESK*TE*6175550100",
        "NM1*40*2*SLUICE HEALTH*****46*SH01",
    ]
    body, count, latest = [], 0, {}
    for segment in loops:
        if segment.startswith("HL*?"):
            count, code = count + 1, segment.split("*")[3]
            latest[code] = count
            segment = segment.replace("?", str(count), 1).replace("?", str(latest.get({"22": "20"}.get(code, "22"))))
        body.append(segment)
    return [*header, *body, f"SE*{len(header) + len(body) + 1}*{control}"]


def group(*sets, control=1, version=PROFESSIONAL):
    header = f"GS*HC*HARBORBILLING*SLUICEHEALTH*20260901*0800*{control}*X*{version}"
    return [header, *(segment for each in sets for segment in each), f"GE*{len(sets)}*{control}"]


def interchange(*groups, control=1, sender="HARBORBILLING", usage="P", acknowledge=False):
    parties = f"ZZ*{sender:15}*ZZ*SLUICEHEALTH   "
    header = f"ISA*00*          *00*          *{parties}*260901*0800*^*00501*{control:09}*{acknowledge:d}*{usage}*:"
    return [header, *(segment for each in groups for segment in each), f"IEA*{len(groups)}*{control:09}"]


def saved(segments):
    return "".join(f"{segment}~\n" for segment in segments).encode()


def file_of(loops, version=PROFESSIONAL, **envelope):
    """One set in one interchange, as bytes."""
    return saved(interchange(group(transaction_set(loops, version=version), version=version), **envelope))


def segments_of(data):
    return [segment.strip() for segment in data.decode().split("~") if segment.strip()]


def recounted(segments):
    """With each SE01 made right."""
    result, start = [], 0
    for index, segment in enumerate(segments):
        if segment.startswith("ST*"):
            start = index
        elif segment.startswith("SE*"):
            segment = "*".join(["SE", str(index - start + 1), *segment.split("*")[2:]])
        result.append(segment)
    return result


def damaged(data, start, *new, nth=0):
    """With the nth segment that starts so replaced by the new ones, if any, and the SE counts kept right."""
    segments = segments_of(data)
    index = [index for index, segment in enumerate(segments) if segment.startswith(start)][nth]
    segments[index : index + 1] = new
    return saved(segments if start.startswith("SE*") else recounted(segments))


def checked(data, size=1000):
    """All the claims and loose faults of a file, by the steps that a load takes."""
    stream, result = io.BytesIO(data), Checked([], [])
    for each_interchange in split(stream, size, no_tick):
        for each_group in each_interchange.groups:
            for each_set in each_group.sets:
                outer = [
                    fault for each in (each_interchange, each_group, each_set) for fault in each.envelope["faults"]
                ]
                for claim_range in each_set.claim_ranges:
                    part = check(stream, json.loads(json.dumps(claim_range.place)), outer)
                    assert len(part.claims) == claim_range.claims <= size
                    result.claims.extend(part.claims)
                    result.loose.extend(part.loose)
    return result


def rejected(data, size=1000):
    return [each.control for each in checked(data, size).claims if is_rejected(each.faults)]
