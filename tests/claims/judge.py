"""pyx12's own validator, as a second opinion."""

import io
import logging

from pyx12.params import params
from pyx12.x12n_document import x12n_document


class _Complaints(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.messages = []

    def emit(self, record):
        self.messages.append(record.getMessage())


def pyx12_errors(data: bytes) -> list[str]:
    """Empty if pyx12 finds it valid. What makes pyx12 itself fail is not valid."""
    logger, complaints = logging.getLogger("pyx12"), _Complaints()
    logger.addHandler(complaints)
    try:
        valid = x12n_document(params(), io.StringIO(data.decode("latin-1")), None, None)
    except Exception as error:
        return [*complaints.messages, f"pyx12 failed: {error!r}"]
    finally:
        logger.removeHandler(complaints)
    return [] if valid else complaints.messages or ["pyx12 gave no reason"]
