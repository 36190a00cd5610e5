import pytest

from engine.errors import Refused
from engine.jobs import routing


@pytest.mark.parametrize("text", ["", "east", "0", "65", "1; 1", "1: east 2: west"])
def test_agents_that_cannot_be_read_are_refused(text):
    with pytest.raises(Refused):
        routing.parse_agents(text)


def test_agents_are_read_as_people_type_them():
    assert (
        routing.agents_text(routing.parse_agents("1,2:east\n 3 : west , east;4;"))
        == "1: east; 2: east; 3: west, east; 4"
    )
