"""Editing a profile's record schema: the Record details tab, the form of each field, and the XML tab."""

import re
from dataclasses import replace
from typing import Any, cast

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.text import slugify

from engine.admin.access.refusals import require_to
from engine.admin.confirming import Question, ask_first
from engine.admin.editors import XmlField
from engine.admin.pages import url_of
from engine.errors import Refused
from formats.values import DataType
from formats.xml.language import DefinitionError, Element, Mistake
from formats.xml.parsing import parse
from intake.admin.definitions.profile_tabs import SchemaEditForm, may_edit, posted, render_tab
from intake.models import IntakeProfile, ProfileVersion
from intake.rules.definitions.constraint_reader import KINDS, split_aliases
from intake.rules.definitions.editing import Details, ValidValue, add_field, change_field, details_of, remove_field
from intake.rules.definitions.outline import constraints_of, describe, kind_of, outline, warns
from intake.rules.schema import Field, Meaning, Severity
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import current_of


class XmlText(forms.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)

    def validate(self, value: str) -> None:
        if any(character < " " or character in "\ufffe\uffff" for character in value if character not in "\t\r\n"):
            raise forms.ValidationError("This has a control character, which XML cannot hold. Type it again.")


class FieldForm(SchemaEditForm):
    display = XmlText(label="Display name")
    required = forms.ChoiceField(
        required=False, choices=[("", "No"), (Severity.ERROR, "Yes"), (Severity.WARNING, "Only warn if it is missing")]
    )
    valid_values = XmlText(
        widget=forms.Textarea(attrs={"rows": 6}),
        help_text="One on each line. Other spellings follow a bar, as in: F | Female, Woman. Empty allows any value.",
    )
    minimum = XmlText()
    maximum = XmlText(help_text="A record outside the range is rejected. A date is written 2026-01-31, or today.")
    shortest = XmlText(label="Minimum length")
    longest = XmlText(label="Maximum length")
    aliases = XmlText(help_text="Other names for this field, separated by commas.")
    default = XmlText(help_text="Fills the gap when a member has no value.")
    sensitive = forms.BooleanField(required=False, help_text="Masked unless the user has the right to reveal it.")

    def __init__(self, data: Any, field: Field, details: Details, version: ProfileVersion) -> None:
        self.details = details
        self.lines = {_line(each): each for each in details.valid_values}
        shown = {"valid_values": "\n".join(self.lines), "aliases": ", ".join(details.aliases)}
        super().__init__(data, initial=vars(details) | shown | {"version": version.number})
        for kind, names in (("Range", ("minimum", "maximum")), ("Length", ("shortest", "longest"))):
            if field.type not in KINDS[kind][1]:
                for name in names:
                    del self.fields[name]

    def clean_required(self) -> Severity | None:
        return Severity(self.cleaned_data["required"]) if self.cleaned_data["required"] else None

    def clean_aliases(self) -> tuple[str, ...]:
        return split_aliases(self.cleaned_data["aliases"])

    def clean_valid_values(self) -> tuple[ValidValue, ...]:
        lines = [line.strip() for line in self.cleaned_data["valid_values"].splitlines() if line.strip()]
        # A line that was not touched means what it meant, even if its value has a bar in it.
        return tuple(self.lines.get(line) or _valid_value(line) for line in lines)

    def changes(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if getattr(self.details, name, value) != value}


def _line(valid: ValidValue) -> str:
    return f"{valid.value} | {', '.join(valid.aliases)}" if valid.aliases else valid.value


def _valid_value(line: str) -> ValidValue:
    value, _, aliases = line.partition("|")
    return ValidValue(value.strip(), split_aliases(aliases.replace("|", ",")))


def details_view(request: HttpRequest, profile: IntakeProfile) -> HttpResponse:
    xml = current_of(profile).schema_xml
    elements = outline(parse(xml))
    _, *entities = schema_of(current_of(profile)).root.walk()
    tables = [
        (entity, [(field, _constraints(elements[field.path])) for field in entity.fields.values()])
        for entity in entities
    ]
    return render_tab(request, profile, "details", "details", tables=tables)


def _constraints(field: Element) -> list[str]:
    return [describe(each) for each in constraints_of(field) if kind_of(each) != "required"]


def _beyond_the_form(constraint: Element) -> bool:
    kind = kind_of(constraint)
    return kind in ("pattern", "digits") or (kind in ("range", "length") and warns(constraint))


def _version(profile: IntakeProfile, number: str) -> ProfileVersion | None:
    return profile.versions.filter(number=int(number)).first() if re.fullmatch("[0-9]{1,9}", number) else None


def field_view(request: HttpRequest, profile: IntakeProfile, path: str) -> HttpResponse:
    # A posted form is read beside the version that it was made from, as the current one may lack its field.
    version = _version(profile, request.POST.get("version", "")) or current_of(profile)
    field = schema_of(version).fields.get(path)
    if field is None:
        raise Refused(f"{profile} has no field {path}.")
    element = outline(parse(version.schema_xml))[path]
    form = FieldForm(posted(request, profile), field, details_of(element), version)
    edited = _version(profile, request.POST.get("over", "")) or version
    if form.is_valid() and "remove" in request.POST and (asking := _ask_to_remove(request, profile, field)):
        return asking
    if form.is_valid() and _save(request, profile, form, edited.schema_xml, path):
        return HttpResponseRedirect(url_of(profile, "details"))
    locked = not may_edit(request, profile)
    for each in form.fields.values():
        each.disabled = locked
    others = [describe(each) for each in constraints_of(element) if _beyond_the_form(each)]
    return render_tab(request, profile, "details", "field", title=field.name, field=field, form=form, others=others)


def _ask_to_remove(request: HttpRequest, profile: IntakeProfile, field: Field) -> HttpResponse | None:
    effect = "A record that carries the field will be rejected, and Merge will not bring the field back."
    question = Question(f"Remove {field.name} from {profile}?", effect, {}, "Remove field")
    return ask_first(request, profile, question, back=request.path)


def _save(request: HttpRequest, profile: IntakeProfile, form: FieldForm, xml: str, path: str) -> bool:
    element, removing = outline(parse(xml)).get(path), "remove" in request.POST
    if element is None:
        form.add_error(None, "The field has been removed from the profile. The XML tab can bring it back.")
        return False
    try:
        if removing:
            return form.save(request, profile, remove_field(xml, path), f"Removed {path}.")
        wanted = replace(details_of(element), **form.changes())
        return form.save(request, profile, change_field(xml, path, wanted), f"Changed {path}.")
    except DefinitionError as error:
        for mistake in error.mistakes:
            form.add_error(None, f"The field cannot be removed. {mistake.message}" if removing else mistake.message)
        return False


class NewFieldForm(SchemaEditForm):
    display = XmlText(label="Name", max_length=90, help_text="As pages show it. A column with this heading fills it.")
    entity = forms.ChoiceField(label="Part of")
    type = forms.ChoiceField(choices=[(each, each) for each in DataType], initial=DataType.TEXT)
    meaning = forms.ChoiceField(required=False, help_text="Only for a field that Sluice itself is to understand.")
    aliases = XmlText(help_text="Other headings, or parts of an 834 such as REF*17 or DTP*336, separated by commas.")
    sensitive = forms.BooleanField(required=False, help_text="Masked unless the user has the right to reveal it.")

    def __init__(self, data: Any, version: ProfileVersion) -> None:
        super().__init__(data, initial={"version": version.number})
        schema, fields = schema_of(version), cast(dict[str, forms.ChoiceField], self.fields)
        _, *entities = schema.root.walk()
        fields["entity"].choices = [(each.path, each.path.partition("/")[2]) for each in entities]
        fields["meaning"].choices = [("", "None"), *((each, each) for each in Meaning if each not in schema.by_meaning)]

    def clean_display(self) -> str:
        display: str = self.cleaned_data["display"]
        if not _xml_name(display):
            raise forms.ValidationError("Give the field a name with at least one letter or digit.")
        return display

    def parts(self) -> dict[str, str]:
        typed = self.cleaned_data
        return {
            "Name": _xml_name(typed["display"]),
            "Display": typed["display"],
            "DataType": typed["type"],
            "Meaning": typed["meaning"],
            "Sensitive": "Yes" if typed["sensitive"] else "",
            "Aliases": ", ".join(split_aliases(typed["aliases"])),
        }


def _xml_name(display: str) -> str:
    """For example, UnionLocal for "Union local". An XML name cannot start with a digit."""
    name = "".join(word.capitalize() for word in slugify(display, allow_unicode=True).split("-"))
    return f"Field{name}" if name[:1].isdigit() else name


def new_field_view(request: HttpRequest, profile: IntakeProfile) -> HttpResponse:
    require_to(request, "change", IntakeProfile, profile)
    version = _version(profile, request.POST.get("over") or request.POST.get("version", "")) or current_of(profile)
    form = NewFieldForm(posted(request, profile), version)
    if form.is_valid():
        entity, parts = form.cleaned_data["entity"], form.parts()
        xml = add_field(version.schema_xml, entity, parts)
        try:
            if form.save(request, profile, xml, f"Added {entity}/Fields/{parts['Name']}."):
                return HttpResponseRedirect(url_of(profile, "details"))
        except DefinitionError as error:
            for mistake in error.mistakes:
                form.add_error(None, mistake.message)
    return render_tab(request, profile, "details", "new_field", title="Add a field", form=form)


class XmlForm(SchemaEditForm):
    xml = XmlField(label="Record schema", required=False)
    comment = forms.CharField(label="What changed", max_length=300, required=False)


def xml_view(request: HttpRequest, profile: IntakeProfile) -> HttpResponse:
    current = current_of(profile)
    form = XmlForm(posted(request, profile), initial={"xml": current.schema_xml, "version": current.number})
    mistakes: list[Mistake] = []
    try:
        typed = form.cleaned_data if form.is_valid() else None
        if typed and form.save(request, profile, typed["xml"], typed["comment"] or "Edited the XML."):
            return HttpResponseRedirect(request.path)
    except DefinitionError as error:
        mistakes = error.mistakes
    editor = form.fields["xml"]
    assert isinstance(editor, XmlField)
    editor.mark(mistakes)
    if not may_edit(request, profile):
        editor.lock()
    return render_tab(request, profile, "xml", "xml", form=form, mistakes=mistakes)
