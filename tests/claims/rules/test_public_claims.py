"""The public 837s that SLUICE_CORPORA names pend for their parts only where a payer would expect it."""

import io
import os
from pathlib import Path

import pytest

from claims.rules.x12.fields import read_fields
from claims.rules.x12.splitting.splitter import split
from formats.blocks import no_tick
from tests.claims.files import checked

FILES = sorted(Path(os.environ["SLUICE_CORPORA"]).glob("x12/*/837*/*.edi")) if os.environ.get("SLUICE_CORPORA") else []
STOPS = {
    "837d/orthodontic-treatment-plan": ["DN1"],
    "837i/automobile-accident": ["SBR09=AM", "REF*Y4", "REF*LU"],
    "837i/out-of-network-repriced-claim": ["HCP"],
    "837i/ppo-repriced-claim": ["HCP"],
    "837p/ambulance": ["CLM11-1", "DTP*439", "QTY*PT"],
    "837p/drug-administered-in-the-physician-office": ["AMT*T"],
    "837p/out-of-network-repriced-claim": ["HCP"],
    "837p/ppo-repriced-claim": ["HCP"],
}


@pytest.mark.skipif(not FILES, reason="SLUICE_CORPORA is not set")
def test_the_public_claims_stop_only_for_true_reasons():
    found = {}
    for path in FILES:
        data = path.read_bytes()
        [interchange] = split(io.BytesIO(data), 1000, no_tick)
        claim_type = interchange.groups[0].sets[0].envelope["claim_type"]
        for claim in checked(data).claims:
            fields = read_fields(claim_type, claim.blocks, interchange.envelope["delimiters"])
            unknown_result = [fields.prior_result] if fields.prior_result in ("missing", "unclear") else []
            if stops := fields.accident_marks + fields.unhandled_parts + unknown_result:
                found[f"{path.parent.name}/{path.stem}"] = stops
    assert found == STOPS
