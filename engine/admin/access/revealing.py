"""Pages that are masked until a user with the right presses Reveal."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern

from engine.access import log, people, rights
from engine.admin.access.refusals import require
from engine.admin.access.scoping import M
from engine.admin.ledgers import LedgerWithPages
from engine.admin.pages import render_page, url_of
from engine.models import AccessEvent


class MaskedPages(LedgerWithPages[M]):
    def page(self, request: HttpRequest, obj: M, /, revealed: bool = False) -> HttpResponse:
        raise NotImplementedError

    def render(self, request: HttpRequest, obj: M, revealed: bool, **context: Any) -> HttpResponse:
        context |= {"revealed": revealed, "may_reveal": self.may_reveal(request, obj)}
        if revealed:
            context["refreshes"] = False
        return render_page(request, self.page_templates(), obj, **context)

    def page_templates(self) -> list[str]:
        """The first of these that exists is used."""
        return [f"admin/{self.opts.app_label}/{self.opts.model_name}/page.html"]

    def may_reveal(self, request: HttpRequest, obj: M) -> bool:
        return rights.holds(request.user, rights.REVEAL, self.company_of(obj))

    def admit(self, request: HttpRequest, obj: M, action: AccessEvent.Action, part: str = "") -> None:
        """Check the user's right to see the object's sensitive values, and log the access.

        A download stands for everyone in the object. `part` says which of the object's files it is.
        """
        require(request, rights.REVEAL, on=self.company_of(obj))
        about = [obj] if action == AccessEvent.Action.DOWNLOAD else people.mentions_of(obj)
        subject = log.name_of(obj) + (part and f": {part}")
        log.record(action, subject, self.company_of(obj), request.user.get_username(), list(about))

    def get_urls(self) -> list[URLPattern]:
        return [self.object_url("reveal", self.reveal_view), *super().get_urls()]

    def reveal_view(self, request: HttpRequest, obj: M) -> HttpResponse:
        if request.method != "POST":  # Such as by a link to the next page of one of the revealed page's lists.
            return HttpResponseRedirect(f"{url_of(obj)}?{request.GET.urlencode()}".removesuffix("?"))
        self.admit(request, obj, AccessEvent.Action.REVEAL)
        return self.page(request, obj, revealed=True)
