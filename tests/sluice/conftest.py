from tests.sluice.test_scoping import shared, theirs

__all__ = ["shared", "theirs"]
