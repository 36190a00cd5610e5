"""Valid files that use most kinds of loop, segment and element, and ways to damage them."""

from tests.claims.files import INSTITUTIONAL, file_of, recounted, saved, segments_of

_PROVIDER = """
HL*?**20*1~PRV*BI*PXC*207Q00000X~CUR*85*CAD~NM1*85*2*HARBOR CLINIC*****XX*1234567893~N3*1 DOCK RD*SUITE 2~
N4*BOSTON*MA*021101234~REF*EI*990000001~PER*IC*DESK*TE*6175550100*EX*12~NM1*87*2~N3*PO BOX 9~N4*BOSTON*MA*02110~
"""
_SUBSCRIBER = """
HL*?*?*22*0~SBR*S*18*2012******CI~NM1*IL*1*OKAFOR*AMARA*N**JR*MI*900110001~N3*12 ELM ST~N4*BOSTON*MA*02134~
DMG*D8*19800229*F~REF*SY*900110001~NM1*PR*2*SLUICE HEALTH*****PI*SH01~N3*5 MILL LN~N4*TORONTO*ON*M5V2T6*CA~REF*G2*77~
"""
_PATIENT = """
HL*?*?*22*1~SBR*P**2012******CI~NM1*IL*1*LIN*MEI****MI*900110008~NM1*PR*2*SLUICE HEALTH*****PI*SH01~
HL*?*?*23*0~PAT*19~NM1*QC*1*LIN*BO~N3*7 MESA WAY~N4*AUSTIN*TX*73301~DMG*D8*20150630*M~REF*Y4*PC1~
"""
_OTHER_PAYER = """
SBR*P*01*G9******CI~CAS*PR*1*20*1*2*5.5~AMT*D*74.5~OI***Y***Y~MOA***MA01~NM1*IL*1*OKAFOR*CHIDI****MI*X77~N3*12 ELM ST~
N4*BOSTON*MA*02134~NM1*PR*2*OTHER MUTUAL*****PI*OM1~DTP*573*D8*20260401~REF*F8*OM-555~NM1*82*1~REF*G2*R1~
"""
_PROFESSIONAL = f"""
{_PROVIDER}{_SUBSCRIBER}
CLM*P1*250.75***11:B:7*Y*A*Y*Y*P*AA:::MA~DTP*431*D8*20260301~DTP*439*D8*20260301~DTP*314*RD8*20260301-20260305~
PWK*OZ*BM***AC*DOC1~CN1*02*80~AMT*F5*10~REF*G1*AUTH1~REF*F8*1001~K3*NOTE~NTE*ADD*SEEN TWICE~CR1*LB*150**A*DH*12~
CRC*07*Y*01*04~HI*ABK:R69*ABF:I10~HI*BG:17~HCP*02*200*50.75~NM1*DN*1*REYES*PAULA****XX*1234567893~REF*1G*B1~
NM1*82*1*STONE*IAN****XX*1987654328~PRV*PE*PXC*207Q00000X~NM1*77*2*ANNEX~N3*2 DOCK RD~N4*BOSTON*MA*021101234~
{_OTHER_PAYER}
LX*1~SV1*HC:99213:25:59*150*UN*1*11**1:2**Y~DTP*472*RD8*20260310-20260311~QTY*PT*2~MEA*TR*R1*11.5~REF*6R*L1~AMT*T*1.5~
NTE*ADD*LONG VISIT~SVD*OM1*74.5*HC:99213**1~CAS*CO*45*50~DTP*573*D8*20260401~
LX*2~SV1*HC:J1100*100.75*UN*2.5***1~DTP*472*D8*20260310~LIN**N4*00000000001~CTP****2*ML~REF*XZ*RX1~
NM1*DK*1*REYES*PAULA****XX*1234567893~N3*3 DOCK RD~N4*BOSTON*MA*02110~LQ*UT*04.03~FRM*1*Y~
{_PATIENT}
CLM*P2*80***11:B:1*Y*A*Y*Y~HI*ABK:R69~LX*1~SV1*HC:99212*80*UN*1***1~DTP*472*D8*20260312~
CLM*P3*0***11:B:1*N*C*N*I~HI*ABK:R69~LX*1~SV1*HC:99024*0*UN*1***1~DTP*472*D8*20260319~
"""
_INSTITUTIONAL = f"""
{_PROVIDER}{_SUBSCRIBER}
CLM*I1*4200.5***11:A:1**A*Y*Y~DTP*096*TM*1130~DTP*434*RD8*20260701-20260703~DTP*435*DT*202607011845~CL1*1*1*01~
PWK*OZ*BM***AC*DOC1~AMT*F3*100~REF*G1*AUTH1~REF*EA*MR1~NTE*ADD*SEEN TWICE~HI*ABK:J189:::::::Y~HI*ABJ:R509~HI*DR:193~
HI*ABF:E860*ABF:I10~HI*BBR:0BH17EZ:D8:20260701~HI*BI:70:RD8:20260601-20260604~HI*BH:11:D8:20260630~HI*BE:80:::2~
NM1*71*1*REYES*PAULA****XX*1234567893~PRV*AT*PXC*207Q00000X~REF*1G*B1~NM1*72*1*STONE*IAN****XX*1987654328~
{_OTHER_PAYER}
LX*1~SV2*0120**4000*DA*2**10~REF*6R*L1~SVD*OM1*74.5**0120*2~CAS*CO*45*50~DTP*573*D8*20260801~
LX*2~SV2*0250*HC:J1100:JW*200.5*UN*4~DTP*472*D8*20260702~AMT*GT*1.5~LIN**N4*00000000001~CTP****2*ML~
{_PATIENT}
CLM*I2*30***13:A:1**A*Y*Y~DTP*434*RD8*20260610-20260610~CL1*3**01~HI*ABK:R519~LX*1~SV2*0301*HC:80053*30*UN*1~
"""

RICH = {
    "professional": file_of(segments_of(_PROFESSIONAL.encode())),
    "institutional": file_of(segments_of(_INSTITUTIONAL.encode()), version=INSTITUTIONAL),
}
VALUES = [
    *["", "", "", " ", "A", "1", "0", "2", "ZZ", "Y", "XX", "D8", "RD8", "a b", "A ", " A", "A:B", ":", "A^B", "\t"],
    *["-1", "1.5", "1.", ".5", "1.005", "1e3", "01", "9" * 11, "9" * 19, "X" * 36, "X" * 61, "X" * 300, "02134"],
    *["20260228", "20260229", "20240229", "19000229", "17991231", "260228", "20260101-20260102", "2400", "1259"],
]


def with_one_element_changed(data, rng):
    """The file, the new segment, and the old one."""
    segments = segments_of(data)
    index = rng.randrange(1, len(segments))
    old = segments[index]
    elements = old.split("*")
    number = rng.randrange(1, len(elements) + 2)
    elements += [""] * (number + 1 - len(elements))
    parts = elements[number].split(":")
    part = rng.randrange(len(parts) + (len(parts) > 1))
    own = parts[part] if part < len(parts) else ""
    borrowed = rng.choice(rng.choice(segments[1:]).replace(":", "*").split("*"))
    parts[part : part + 1] = [rng.choice([rng.choice(VALUES), rng.choice(VALUES), borrowed, own[:-1], own + "0"])]
    elements[number] = ":".join(parts)
    segments[index] = "*".join(elements) if rng.random() < 0.1 else "*".join(elements).rstrip("*")
    return saved(segments), segments[index], old


def with_one_segment_changed(data, rng):
    """One within the set is left out, repeated, moved or given another tag."""
    segments = segments_of(data)
    index = rng.randrange(3, len(segments) - 4)
    old, following = segments[index : index + 2]
    misspelt = "*".join(["ZZZ", *old.split("*")[1:]])
    segments[index : index + 2] = rng.choice(
        [[following], [old, old, following], [following, old], [misspelt, following]]
    )
    return saved(recounted(segments))
