"""The form that deploys a stream. In the admin, only a superuser may change a stream's addresses."""

import re
from pathlib import Path
from typing import Any, cast

from django import forms
from django.http import HttpRequest

from engine.admin.access.scoping import choices_for, only_company
from engine.admin.editors import JsonField, render_diff
from engine.errors import Refused
from engine.models import Company
from enrichment.models import ConfigurationRecord, Stream
from enrichment.rules.configuration.address_reader import Addresses
from enrichment.rules.configuration.reader import ConfigurationError, read_configuration
from enrichment.services.streams import deploy

STARTER = """\
{
  "statusMapping": [
    {
      "reltioEventType": "CHANGE_REQUEST_CREATED",
      "payloadDefinition": [
        {"fieldNameOutput": "dcrUri", "targetEntity": "dcr", "jsonPath": "$.uri"},
        {"fieldNameOutput": "dcrStatus", "targetEntity": "BUILT-IN", "jsonPath": "DCR-STATUS"}
      ]
    }
  ]
}
"""


def redeploy(request: HttpRequest, latest: ConfigurationRecord, text: str, note: str, seen: str) -> ConfigurationRecord:
    if seen != str(latest.number):
        raise Refused(f"Nothing was deployed: {latest.actor} deployed version {latest.number} meanwhile.")
    _check_addresses(request, text, _addresses_of(latest))
    stream = latest.stream
    return deploy(stream.company, stream.name, text, request.user.get_username(), note=note, seen=latest.number)


def _create(request: HttpRequest, company: Company, name: str, text: str, note: str) -> ConfigurationRecord:
    if Stream.objects.filter(name__iexact=name).exists():
        raise Refused(f"There is a stream {name} already. Choose another name.")
    _check_addresses(request, text, Addresses())
    return deploy(company, name, text, request.user.get_username(), note=note, seen=0)


def _addresses_of(record: ConfigurationRecord) -> Addresses:
    try:
        return read_configuration(record.text).addresses
    except ConfigurationError:  # An upgrade may refuse what was once deployed, and it must stay repairable.
        return Addresses()


def _check_addresses(request: HttpRequest, text: str, before: Addresses) -> None:
    addresses = read_configuration(text).addresses
    changed = [name for name in Addresses._fields if getattr(addresses, name) != getattr(before, name)]
    if changed and not request.user.is_superuser:
        keys = ", ".join(re.sub("_(.)", lambda found: found[1].upper(), name) for name in changed)
        raise Refused(
            f"Only a superuser may set or change {keys}: "
            "the addresses decide where the client secret goes and which file is written."
        )
    if addresses.output and not addresses.output_is_queue and not Path(addresses.output).is_absolute():
        raise Refused("output: give the file's absolute path, such as /var/lib/sluice/outputs.jsonl.")


class StreamForm(forms.Form):
    text = JsonField(label="Configuration")
    note = forms.CharField(
        max_length=200,
        required=False,
        widget=forms.TextInput({"placeholder": "What changed, and why (optional)", "aria-label": "Note"}),
    )
    seen = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, latest: ConfigurationRecord | None, may_deploy: bool) -> None:
        initial = {"text": latest.text, "seen": latest.number} if latest else {"text": STARTER, "seen": 0}
        super().__init__(request.POST.copy() if request.method == "POST" else None, initial=initial)
        self.request, self.latest = request, latest
        self.editor = cast(JsonField, self.fields["text"])
        if not may_deploy:
            self.editor.lock()
            self.editor.disabled = True
        if latest is None:
            companies = choices_for(request, Company)
            self.fields["name"] = forms.CharField(max_length=100)
            self.fields["company"] = forms.ModelChoiceField(companies)
            self.initial["company"] = only_company(request)

    def deploy(self) -> ConfigurationRecord | None:
        if not self.is_valid():
            return None
        typed = self.cleaned_data
        try:
            if self.latest is None:
                return _create(self.request, typed["company"], typed["name"], typed["text"], typed["note"])
            return redeploy(self.request, self.latest, typed["text"], typed["note"], typed["seen"])
        except ConfigurationError as error:
            self.add_error(None, forms.ValidationError(error.mistakes))
            self.editor.mark([(error.line, str(error))] if error.line else [])
        except Refused as refusal:
            self.add_error(None, str(refusal))
        return None

    def conflict(self) -> dict[str, object]:
        """If someone else has deployed meanwhile, show the difference, and let the next try replace that version."""
        typed, latest = self.cleaned_data, self.latest
        if latest is None or "text" not in typed or typed.get("seen") == str(latest.number):
            return {}
        cast(dict[str, Any], self.data)["seen"] = str(latest.number)
        return {"outdated": True, "diff": render_diff(latest.text, typed["text"])}
