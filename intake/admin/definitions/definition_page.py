"""A definition's page: three editors, and the buttons of a check-out."""

from collections.abc import Callable
from contextlib import suppress
from difflib import SequenceMatcher
from typing import cast

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from engine.admin.access.refusals import Lacks
from engine.admin.confirming import Question, ask_first
from engine.admin.editors import XmlField
from engine.admin.pages import render_page, url_of
from engine.errors import Refused
from formats.xml.language import Mistake
from intake.models import IntakeProfileDefinition
from intake.rules.definitions import Texts
from intake.services.definitions import versions
from intake.services.definitions.versions import TABS, Mistaken

PLAIN_LABELS = {"schema": f"Fields ({TABS['schema']})"}
TEMPLATES = "admin/intake/intakeprofiledefinition"


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)  # The admin lets no anonymous user this far.


def _lines_changed(old: str, new: str) -> int:
    edits = SequenceMatcher(None, old.splitlines(), new.splitlines()).get_opcodes()
    return sum(max(i2 - i1, j2 - j1) for edit, i1, i2, j1, j2 in edits if edit != "equal")


class EditorForm(forms.Form):
    schema = XmlField(required=False)
    file = XmlField(required=False)
    record = XmlField(required=False)
    seen = forms.IntegerField(widget=forms.HiddenInput)
    comment = forms.CharField(
        required=False,
        max_length=versions.LONGEST_COMMENT,
        widget=forms.TextInput({"placeholder": "What changed, and why", "aria-label": "Comment"}),
    )


class DefinitionPage:
    def __init__(
        self,
        request: HttpRequest,
        definition: IntakeProfileDefinition,
        model_admin: admin.ModelAdmin[IntakeProfileDefinition],
    ) -> None:
        self.request = request
        self.user = user_of(request)
        self.definition = definition
        self.may_change = model_admin.has_change_permission(request, definition)
        self.may_delete = model_admin.has_delete_permission(request, definition)
        self.tab = next((tab for tab in TABS if tab == (request.POST or request.GET).get("tab")), "schema")

    @property
    def editing(self) -> bool:
        return self.may_change and self.definition.checked_out_by == self.user

    def show(self) -> HttpResponse:
        definition = self.definition
        texts = versions.draft_of(definition) if self.editing else versions.texts_of(definition.current)
        return self._render(EditorForm(initial={**texts._asdict(), "seen": versions.version_number(definition)}))

    def act(self) -> HttpResponse:
        actions: dict[str, Callable[[], str]] = {
            "check_out": self._check_out,
            "save_draft": self._save_draft,
            "check_in": self._check_in,
            "resume": self._resume,
            "undo": self._undo,
            "break": self._break,
        }
        if not self.may_change:
            raise Lacks("intake.change_intakeprofiledefinition")
        action = self.request.POST.get("action", "")
        if action not in actions:
            raise BadRequest("Unknown action.")
        questions = {"undo": self._ask_to_undo, "break": self._ask_to_break}
        if action in questions and (asking := questions[action]()):
            return asking
        try:
            messages.success(self.request, actions[action]())
        except Mistaken as error:
            return self._keep_typed(error.mistakes)
        except Refused as refusal:
            messages.error(self.request, str(refusal))
            if action in ("save_draft", "check_in", "resume"):
                return self._keep_typed({})
        return HttpResponseRedirect(f"{url_of(self.definition)}?tab={self.tab}")

    def _check_out(self) -> str:
        versions.check_out(self.definition, self.user)
        return f"Checked out {self.definition}."

    def _save_draft(self) -> str:
        texts, seen, _ = self._typed()
        versions.save_draft(self.definition, texts, seen, self.user)
        return "Saved the draft. Loads and Merge will see it once it is checked in."

    def _check_in(self) -> str:
        texts, seen, comment = self._typed()
        try:
            version = versions.check_in(self.definition, texts, seen, comment, self.user)
        except Mistaken:
            self._save_draft()
            raise
        if version is None:
            return "Nothing had changed, so the check-out ended with no new version."
        return f"Checked in version {version.number} of {self.definition}."

    def _resume(self) -> str:
        return f"{self._check_out()} {self._save_draft()}"

    def _undo(self) -> str:
        versions.undo_check_out(self.definition, self.user)
        return "Undid the check-out, and discarded the draft."

    def _ask_to_undo(self) -> HttpResponse | None:
        if not self.editing:
            return None  # Undoing is refused, with the reason.
        if "schema" in self.request.POST:
            with suppress(Refused):
                self._save_draft()  # So that what was typed is still there for someone who answers no.
            self.definition.refresh_from_db()
        return self._ask_to_discard("Undo", "Your draft")

    def _ask_to_break(self) -> HttpResponse | None:
        holder = self.definition.checked_out_by
        if not (self.user.is_superuser and holder and holder.get_username() == self.request.POST.get("holder")):
            return None  # Breaking is refused, with the reason.
        return self._ask_to_discard("Break", f"The draft of {holder}")

    def _ask_to_discard(self, verb: str, whose_draft: str) -> HttpResponse | None:
        definition, draft = self.definition, versions.draft_of(self.definition)
        before = versions.texts_of(definition.current)
        question = Question(
            f"{verb} the check-out of {definition}?",
            f"{whose_draft} is discarded. This cannot be undone.",
            {"Lines that the draft changes": sum(map(_lines_changed, before, draft))},
            f"{verb} check-out",
            state=draft,
        )
        return ask_first(self.request, definition, question, without=TABS)

    def _break(self) -> str:
        holder = self.request.POST.get("holder", "")
        versions.break_check_out(self.definition, holder, self.user)
        return f"Broke the check-out of {holder}, and discarded the draft."

    def _typed(self) -> tuple[Texts, int, str]:
        form = EditorForm(self.request.POST)
        if not form.is_valid():
            raise Refused(" ".join(f"{TABS.get(name, name)}: {each[0]}" for name, each in form.errors.items()))
        return Texts(*(form.cleaned_data[tab] for tab in TABS)), form.cleaned_data["seen"], form.cleaned_data["comment"]

    def _keep_typed(self, mistakes: dict[str, list[Mistake]]) -> HttpResponse:
        self.definition.refresh_from_db()
        typed = self.request.POST.copy()
        if self.editing:  # The user has now been told of any newer version.
            typed["seen"] = str(versions.version_number(self.definition))
        self.tab = next(iter(mistakes), self.tab)
        return self._render(EditorForm(typed), mistakes)

    def _render(self, form: EditorForm, mistakes: dict[str, list[Mistake]] | None = None) -> HttpResponse:
        tabs = []
        for name, label in TABS.items():
            field, found = cast(XmlField, form.fields[name]), (mistakes or {}).get(name, [])
            field.mark(found)
            field.widget.attrs["placeholder"] = "No fields are declared."
            if not (self.editing or form.is_bound):
                field.lock()
            tabs.append({"name": name, "label": PLAIN_LABELS.get(name, label), "field": form[name], "mistakes": found})
        return render_page(
            self.request,
            f"{TEMPLATES}/editor.html",
            self.definition,
            form=form,
            tabs=tabs,
            open_tab=self.tab,
            mistaken=bool(mistakes),
            editing=self.editing,
            may_change=self.may_change,
            may_delete=self.may_delete,
        )
