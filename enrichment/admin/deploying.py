"""The form that deploys a stream. In the admin, only a superuser may change a stream's addresses."""

import re
from pathlib import Path

from django import forms
from django.http import HttpRequest

from engine.admin.editors import JsonField, VersionForm
from engine.errors import Refused
from engine.models import Company
from enrichment.models import ConfigurationRecord, Stream
from enrichment.rules.configuration.address_reader import Addresses
from enrichment.rules.configuration.reader import ConfigurationError, if_valid, read_configuration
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
    _check_addresses(request, text, valid.addresses if (valid := if_valid(latest.text)) else Addresses())
    stream = latest.stream
    return deploy(stream.company, stream.name, text, request.user.get_username(), note=note, seen=latest.number)


def _create(request: HttpRequest, company: Company, name: str, text: str, note: str) -> ConfigurationRecord:
    if Stream.objects.filter(name__iexact=name).exists():
        raise Refused(f"There is a stream {name} already. Choose another name.")
    _check_addresses(request, text, Addresses())
    return deploy(company, name, text, request.user.get_username(), note=note, seen=0)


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


class StreamForm(VersionForm):
    text = JsonField(label="Configuration")
    note = forms.CharField(
        max_length=200,
        required=False,
        widget=forms.TextInput({"placeholder": "What changed, and why (optional)", "aria-label": "Note"}),
    )

    def __init__(self, request: HttpRequest, latest: ConfigurationRecord | None, may_deploy: bool) -> None:
        super().__init__(request, "text", latest.text if latest else STARTER, latest.number if latest else 0)
        self.request, self.latest = request, latest
        if not may_deploy:
            self.editor.lock()
            self.editor.disabled = True
        if latest is None:
            self.fields["name"] = forms.CharField(max_length=100)

    def deploy(self) -> ConfigurationRecord | None:
        if not self.is_valid():
            return None
        typed = self.cleaned_data
        try:
            if self.latest is None:
                return _create(self.request, typed["company"], typed["name"], typed["text"], typed["note"])
            return redeploy(self.request, self.latest, typed["text"], typed["note"], str(typed["seen"]))
        except ConfigurationError as error:
            self.add_error(None, forms.ValidationError(error.mistakes))
            self.editor.mark([(error.line, str(error))] if error.line else [])
        except Refused as refusal:
            self.add_error(None, str(refusal))
        return None
