"""A profile's XML tab."""

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from engine.admin.editors import XmlField
from intake.admin.definitions.profile_tabs import SchemaEditForm, may_edit, posted, render_tab
from intake.models import IntakeProfile
from intake.rules.definitions import DefinitionError, Mistake
from intake.services.definitions.profiles import current_of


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
