"""Links to objects, and pages of our own in the admin's frame."""

from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import reverse


def url_of(obj: Model, view: str = "change") -> str:
    return reverse(f"admin:{obj._meta.app_label}_{obj._meta.model_name}_{view}", args=[obj.pk])


def render_page(request: HttpRequest, template: str, about: Model | type[Model], **context: Any) -> TemplateResponse:
    """Render a template that extends admin/page.html. A `title` makes it a page below that of the object."""
    request.current_app = admin.site.name
    original = about if isinstance(about, Model) else None
    frame = {"opts": about._meta, "original": original, "title": str(about), "is_subpage": "title" in context}
    return TemplateResponse(request, template, admin.site.each_context(request) | frame | context)
