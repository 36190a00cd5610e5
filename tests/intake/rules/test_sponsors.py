import pytest

from intake.rules.loading.envelopes import for_sponsors


@pytest.mark.parametrize(
    ("name", "number", "policy", "held"),
    [("Mill Inc", "12-3", "A", False), ("MILL", "", "", False), ("Mill", "123", "B", True), ("Mill", "9", "A", True)],
)
def test_a_sponsor_is_known_by_its_id_and_policy(name, number, policy, held):
    sponsor, known = {"name": name, "id": number, "policy": policy}, {"name": "Mill", "id": "123", "policy": "A"}
    assert bool(list(for_sponsors([sponsor], [known]))) is held
