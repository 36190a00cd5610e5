import io
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps

import engine
from engine.errors import Refused
from engine.messages import inbox
from engine.models import InboxMessage


@pytest.mark.parametrize(("body", "header", "flaw"), [(b"x" * 11, "", "too_large"), (b"x", "\0", "nul_in_header")])
def test_a_flawed_message_is_known_by_its_code_which_older_rows_are_given(company, monkeypatch, body, header, flaw):
    monkeypatch.setattr(inbox, "MAX_FILE", 10)
    message = inbox.receive("any", io.BytesIO(body), "queue", "tester", {"name": header})
    assert message.flaw == flaw
    older_wording = message.error.replace("The message could not", "It could not")
    InboxMessage.objects.update(flaw="", error=older_wording)
    [migration] = Path(engine.__file__).parent.glob("migrations/*_inbox_flaws.py")
    import_module(f"engine.migrations.{migration.stem}").code_flaws(apps, None)
    InboxMessage.objects.update(error="In other words.")
    with pytest.raises(Refused, match="cannot be replayed"):
        inbox.replay(message, "tester")
    assert message.flaw == flaw
