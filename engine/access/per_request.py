"""Answers that many parts of a page ask for, such as the user's companies. Each is read once per request."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from django.http import HttpRequest

P = ParamSpec("P")
T = TypeVar("T")


def once_per_request(read: Callable[Concatenate[HttpRequest, P], T]) -> Callable[Concatenate[HttpRequest, P], T]:
    """Keep a function's answers on the request, by its other arguments."""

    @wraps(read)
    def remembering(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> T:
        answers: dict[object, T] = vars(request).setdefault("answers", {})
        if (question := (read, args, *kwargs.items())) not in answers:
            answers[question] = read(request, *args, **kwargs)
        return answers[question]

    return remembering


def forget_answers(request: HttpRequest) -> None:
    """Call this when the request's user, or what the user holds, changes within the request."""
    vars(request).pop("answers", None)
