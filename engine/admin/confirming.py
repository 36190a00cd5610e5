"""The page that asks first, for whatever ends coverage, moves money or cannot be undone."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from django import forms
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac

from engine.admin.pages import render_page, url_of

ANSWER = "confirmed"


@dataclass(frozen=True)
class Question:
    title: str  # "Release census.csv?"
    effect: str  # What will happen, and whether it can be undone.
    sizes: Mapping[str, int | str]  # {"People whose coverage ends": 20}
    button: str
    # Sizes that move while the user reads, such as a running load's. They are shown, and may change.
    so_far: Mapping[str, int | str] = field(default_factory=dict, repr=False)
    state: object = None  # Whatever else must not change between the question and the answer. It is not shown.


def ask_first(
    request: HttpRequest,
    about: Model | type[Model],
    question: Question,
    back: str = "",
    without: Collection[str] = (),
    form: forms.Form | None = None,
) -> HttpResponse | None:
    """The page that asks the question, or None once the user has said yes to the question as it now stands.

    The page posts the request's own fields again, so it serves a button, a form and a list's action alike.
    `without` names fields that the answer does not need, such as an editor's long text.
    `form` has what must be typed with the answer, such as a reason.
    """
    fingerprint = salted_hmac(__name__, repr((request.path, question)), algorithm="sha256").hexdigest()
    said_yes = request.POST.get(ANSWER) == fingerprint
    if said_yes and (form is None or form.is_valid()):
        return None
    return render_page(
        request,
        "admin/confirm.html",
        about,
        title=question.title,
        question=question,
        sizes={
            name: f"{size:,}" if isinstance(size, int) else size
            for name, size in {**question.sizes, **question.so_far}.items()
        },
        has_changed=ANSWER in request.POST and not said_yes,
        form=form,
        fields=[
            *(
                (name, value)
                for name, values in request.POST.lists()
                for value in values
                if name not in (ANSWER, "csrfmiddlewaretoken", *without, *(form.fields if form else ()))
            ),
            (ANSWER, fingerprint),
        ],
        back=back or (url_of(about) if isinstance(about, Model) else request.get_full_path()),
    )
