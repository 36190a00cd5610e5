"""Claims' part of the demo: a clean 837, a faulty one, and a remittance."""

import io
from datetime import date

from claims.services.file_type import CLAIM_FILES
from claims.services.reference.tables import load_reference
from claims.services.remittance import remitting
from engine.demo import EXAMPLES, USER, Demo
from engine.files.registry import status_of
from engine.nodes import work

FOLDER = EXAMPLES / "claims"


def load(demo: Demo) -> None:
    load_reference(demo.company, FOLDER / "reference", USER)
    good = (FOLDER / "visits.837").read_bytes()
    # The next interchange, in which one claim does not balance and the others come a second time.
    bad = good.replace(b"*000000001", b"*000000002").replace(b"CLM*A", b"CLM*B").replace(b"B2*2900", b"B2*2950")
    for name, data in [("visits.837", good), ("unbalanced.837", bad)]:
        file = CLAIM_FILES.submit(
            io.BytesIO(data), name, companies=[demo.company], actor=USER, received=date(2026, 9, 1)
        ).file
        work.drain()
        demo.say(f"{name}: {status_of(file).replace('_', ' ')}")
    remitting.start(demo.company, USER)
    work.drain()
