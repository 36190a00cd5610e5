"""The first steps of each kind of work."""

from typing import NamedTuple

from django.apps import apps
from django.http import HttpRequest

from engine.admin.access.scoping import choices_for, company_ids
from engine.admin.dashboard import WORK, Step, Work, address_in
from engine.admin.work_in_use import in_use
from engine.models import Company
from sluice.dashboard.tiles import who_has

ADD_COMPANY = Step("Add your company, or get access to it", Company, "engine.add_company")


class ShownStep(NamedTuple):
    label: str
    is_done: bool
    url: str  # Empty for a user who may not take the step.
    who: str


class Checklist(NamedTuple):
    title: str
    purpose: str
    steps: list[ShownStep]


def users_work(request: HttpRequest) -> list[Work]:
    """The kinds of work that the user's permissions are for. A right on one object is no reason to set anything up."""
    subjects = {work.app: f"{work.app}.view_{work.subject._meta.model_name}" for work in WORK}
    has = request.user.has_perm
    return [work for work in WORK if has(subjects[work.app]) or any(has(step.permission) for step in work.own_steps)]


def unfinished(request: HttpRequest) -> list[Checklist]:
    """The steps of the user's work that is begun but not yet under way. If none is begun, the steps of all of it.

    Once other work is in use, the user's may never be. So its steps stay only for a user who can take one of them.
    """
    theirs, used = users_work(request), in_use(request)
    begun = [work for work in theirs if work.app in used]
    if used:
        theirs = [work for work in theirs if any(request.user.has_perm(step.permission) for step in work.own_steps)]
    return [checklist(request, work) for work in begun or theirs if not is_done(request, work.steps[-1])]


def is_done(request: HttpRequest, step: Step) -> bool:
    if step is ADD_COMPANY:
        return bool(company_ids(request))
    return choices_for(request, step.model).filter(step.condition).exists()


def checklist(request: HttpRequest, work: Work) -> Checklist:
    steps = [
        ShownStep(
            step.label,
            is_done(request, step),
            address_in(step.page_of or step.model, step.address) if request.user.has_perm(step.permission) else "",
            who_has(request, step.permission),
        )
        for step in (ADD_COMPANY, *work.steps)
    ]
    return Checklist(str(apps.get_app_config(work.app).verbose_name), work.purpose, steps)
