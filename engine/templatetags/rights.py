"""The line that stands in for a button which the user may not press."""

from django import template
from django.utils.html import format_html

from engine.access import lacking
from engine.models import Company

register = template.Library()


@register.simple_tag(takes_context=True)
def needs(context: template.RequestContext, doing: str, *rights: str | list[str], on: Company | None = None) -> str:
    """{% needs "Releasing" "intake.release_intakefile" %} says what the user lacks for that, or else nothing."""
    listed = [right for each in rights for right in ([each] if isinstance(each, str) else each)]
    missing = lacking.missing(context.request.user, listed, on)
    return format_html('<p class="quiet needs">{} takes {}</p>', doing, lacking.in_words(missing)) if missing else ""
