"""The 277CA's status codes for a fault: category (code source 507), status (508) and the entity that it concerns."""

from claims.rules.x12.values import Fault

_ENTITIES = {
    "1000A": "41",
    "1000B": "40",
    "2010AA": "85",
    "2010AB": "87",
    "2010BA": "IL",
    "2010BB": "PR",
    "2010CA": "QC",
}
# These are keyed by component, element or tag, perhaps after a loop. The most exact key counts.
_OF_AN_ENTITY = {
    "NM103": "504",  # Last name
    "NM104": "505",  # First name
    "NM109": "153",  # Id number
    "2010AA NM109": "562",  # NPI
    "2010BA NM109": "164",  # Member number
    "2010AA REF": "128",  # Tax id
    "N3": "126",  # Address
    "N4": "126",
    "N401": "502",  # City
    "N402": "501",  # State
    "N403": "500",  # Postal code
    "DMG02": "158",  # Date of birth
    "DMG03": "157",  # Gender
}
_OF_ANY_CLAIM = {
    "CLM01": "478",  # Claim submitter's identifier
    "CLM02": "178",  # Total charge
    "CLM05-3": "535",  # Frequency code
    "2400 DTP": "187",  # Dates of service
    "SV107": "477",  # Diagnosis code pointer
    "SV201": "455",  # Revenue code
    **dict.fromkeys(["SBR02", "PAT01"], "156"),  # Relationship to the subscriber
    **dict.fromkeys(["SV102", "SV203", "SV302"], "583"),  # Line item charge
    **dict.fromkeys(["SV104", "SV205", "SV306"], "476"),  # Units of service
    **dict.fromkeys(["SV101", "SV202", "SV301"], "454"),  # Procedure code
    **{f"{code}-{place}": "453" for code in ("SV101", "SV202", "SV301") for place in range(3, 7)},  # Modifier
}
_OF_A_VISIT = _OF_ANY_CLAIM | {"CLM05-1": "249", "HI": "255"}  # Place of service; diagnosis code
_OF_A_STAY = _OF_ANY_CLAIM | {"CLM05-1": "228"}  # Type of bill. Here HI holds much besides diagnoses.
_MISSING_OR_INVALID = "21"


def status_of(fault: Fault, claim_type: str) -> tuple[str, str, str]:
    if fault["level"] in ("interchange", "group", "set"):
        return "A3", _MISSING_OR_INVALID, ""  # Returned as unprocessable.
    if fault["kind"] == "balance":
        return "A7", "400", ""
    category = "A6" if fault["kind"] == "missing" else "A7"
    entity = _ENTITIES.get(fault["loop"], "")
    statuses = _OF_AN_ENTITY if entity else _OF_A_STAY if claim_type == "institutional" else _OF_A_VISIT
    for name in (fault["element"], fault["element"].partition("-")[0], fault["tag"]):
        if status := statuses.get(f"{fault['loop']} {name}") or statuses.get(name):
            return category, status, entity
    return category, _MISSING_OR_INVALID, entity
