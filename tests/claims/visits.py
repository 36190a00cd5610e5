"""examples/claims/visits.837, and other files made of it."""

from tests.builders import EXAMPLES

VISITS = (EXAMPLES.parent / "claims" / "visits.837").read_bytes()
CLAIMS = 12


def sent(control, *replacements):
    """The example as another interchange."""
    data = VISITS.replace(b"*000000001*", b"*%09d*" % control).replace(b"IEA*1*000000001", b"IEA*1*%09d" % control)
    for old, new in replacements:
        assert old.encode() in data
        data = data.replace(old.encode(), new.encode())
    return data


UNBALANCED = ("CLM*A2*2900", "CLM*A2*2901")
