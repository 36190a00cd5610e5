import pytest

from claims.services.reference import load_reference
from engine import jobs
from tests.builders import EXAMPLES


@pytest.fixture
def world(company, load):
    """The example's members and reference data."""
    jobs.add_missing_rows()  # Tests that commit leave the database empty.
    load(EXAMPLES / "families.xml")
    load_reference(company, EXAMPLES.parent / "claims" / "reference", "tester")
    return company
