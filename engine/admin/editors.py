"""The editor of XML and JSON, and the diff between two texts."""

import json
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Any, cast

from django import forms
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django_ace import AceWidget

from engine.admin.access.scoping import choices_for, only_company
from engine.models import Company


class Editor(AceWidget):  # type: ignore[misc]
    def __init__(self, mode: str) -> None:
        super().__init__(
            mode=mode,
            theme="cloud_editor",
            width=None,
            height=None,
            tabsize=2,
            toolbar=False,
            showprintmargin=False,
            useworker=False,  # Ace's worker would replace the server's marks in the gutter.
            extensions=["searchbox"],
            attrs={"autocomplete": "off"},
        )

    @property
    def media(self) -> forms.Media:
        scripts = ["django_ace/widget.js", "django_ace/ace/theme-cloud_editor_dark.js", "engine/editors.js"]
        ours = forms.Media(js=scripts, css={"screen": ["django_ace/widget.css", "engine/editors.css"]})
        media: forms.Media = super().media + ours
        return media

    def use_required_attribute(self, initial: Any) -> bool:
        return False  # The browser cannot point at a textarea that the editor hides.


class EditorField(forms.CharField):
    """A field that is edited in Ace. The page must include the form's media."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"strip": False, **kwargs})  # Stripping would move the lines that mistakes point at.

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def mark(self, mistakes: Iterable[tuple[int, str]]) -> None:
        """Show mistakes in the editor's gutter. A mistake is a line number and a message."""
        self.widget.attrs["data-mistakes"] = json.dumps(list(mistakes))

    def lock(self) -> None:
        self.widget.readonly = self.widget.attrs["readonly"] = True


class XmlField(EditorField):
    widget = Editor("xml")


class JsonField(EditorField):
    widget = Editor("json")


def render_diff(old: str, new: str) -> SafeString:
    """A table of the changed lines in context, or "" if none changed. The page needs engine/editors.css."""
    before, after = old.rstrip().splitlines(), new.rstrip().splitlines()
    row = '<tr class="{}"><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>'
    hunks = [
        [format_html_join("", row, _rows(before, after, group))]
        for group in SequenceMatcher(None, before, after).get_grouped_opcodes()
    ]
    if not hunks:
        return SafeString()
    return format_html('<table class="diff">{}</table>', format_html_join("", "<tbody>{}</tbody>", hunks))


def _rows(
    before: list[str], after: list[str], group: Iterable[tuple[str, int, int, int, int]]
) -> Iterator[tuple[str, int | str, int | str, str, str]]:
    for change, old_start, old_end, new_start, new_end in group:
        olds, news = range(old_start, old_end), range(new_start, new_end)
        if change == "equal":
            yield from (("same", old + 1, new + 1, "", after[new]) for old, new in zip(olds, news, strict=True))
        else:
            yield from (("removed", old + 1, "", "-", before[old]) for old in olds)
            yield from (("added", "", new + 1, "+", after[new]) for new in news)


class VersionForm(forms.Form):
    """Edits a text of which every saved version is kept. `seen` is the version that the editing began from."""

    seen = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, field: str, text: str, number: int) -> None:
        posted = request.POST.copy() if request.method == "POST" else None
        super().__init__(posted, initial={field: text, "seen": number})
        self.editor, self._field = cast(EditorField, self.fields[field]), field
        if not number:
            self.fields["company"] = forms.ModelChoiceField(choices_for(request, Company))
            self.initial["company"] = only_company(request)

    def conflict(self) -> dict[str, object]:
        """If someone else has saved meanwhile, show the difference, and let the next save replace that version."""
        typed, latest = self.cleaned_data if self.is_bound else {}, self.initial
        if not latest["seen"] or self._field not in typed or typed.get("seen") == latest["seen"]:
            return {}
        cast(dict[str, Any], self.data)["seen"] = str(latest["seen"])
        return {"outdated": True, "diff": render_diff(latest[self._field], typed[self._field])}
