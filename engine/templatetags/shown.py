"""Money, statuses and paging in a template. A date or a time needs no filter: `{{ run.started_at }}`."""

from django import template

from engine.admin.pages import badge
from formats.money import amount

register = template.Library()
register.filter("amount", amount)
register.filter("badge", badge)


@register.simple_tag(takes_context=True)
def page_address(context: template.RequestContext, number: int, parameter: str) -> str:
    """The address of another page of a list, which keeps whatever narrows the list."""
    query = context.request.GET.copy()
    query[parameter or "page"] = str(number)
    return f"?{query.urlencode()}"
