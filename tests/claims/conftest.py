import io
from itertools import count
from pathlib import Path

import pytest

from claims.models import Claim, ClaimFile
from claims.services.file_type import CLAIM_FILES
from claims.services.reference.tables import load_reference
from engine.nodes import work
from tests.builders import EXAMPLES
from tests.claims.billing import RECEIVED, bill
from tests.intake.conftest import batch_size, load, profile, queue
from tests.replaying import replayed

# Fixtures of other apps that these tests use.
__all__ = ["batch_size", "load", "profile", "queue"]


@pytest.fixture
def world(company, load):
    """The example's members and reference data."""

    def set_up():
        load(EXAMPLES / "families.xml")
        load_reference(company, EXAMPLES.parent / "claims" / "reference", "tester")

    replayed("world", set_up)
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


@pytest.fixture
def queue_claims(company):
    def queue(source, **options):
        name, data = (source.name, source.read_bytes()) if isinstance(source, Path) else ("claims.837", source)
        return CLAIM_FILES.submit(
            io.BytesIO(data), name, companies=[options.pop("company", company)], **{"actor": "tester", **options}
        ).file

    return queue


@pytest.fixture
def load_claims(queue_claims):
    def load(source, **options):
        file = queue_claims(source, **options)
        work.drain()
        return ClaimFile.objects.get(pk=file.pk)

    return load
