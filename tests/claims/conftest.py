from itertools import count

import pytest

from claims.models import Claim
from claims.services.reference.tables import load_reference
from engine.jobs import job_types
from tests.builders import EXAMPLES
from tests.claims.billing import RECEIVED, bill


@pytest.fixture
def world(company, load):
    """The example's members and reference data."""
    job_types.add_missing_rows()  # Tests that commit leave the database empty.
    load(EXAMPLES / "families.xml")
    load_reference(company, EXAMPLES.parent / "claims" / "reference", "tester")
    return company


@pytest.fixture
def send(world, load_claims):
    """Loads a file of claims, which must all be accepted, and gives them adjudicated."""
    controls = count(1)

    def send(*claims, received=RECEIVED, **options):
        file = load_claims(bill(*claims, control=next(controls), **options), received=received)
        assert file.run.counts == {"accepted": len(claims)}
        return list(Claim.objects.filter(row__file=file).order_by("number"))

    return send
