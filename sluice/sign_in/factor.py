"""Whether a session has passed its second factor."""

from django.conf import settings
from django.http import HttpRequest

from engine.access.per_request import forget_answers, once_per_request
from sluice.sign_in import devices

PROOF = "second_factor"  # In the session: the id of the app that the user had on giving a code, or PROVIDER.
PROVIDER = "provider"


def has_passed(request: HttpRequest) -> bool:
    """Whether the signed-in user has given a second factor in this session, or needs none."""
    proof = request.session.get(PROOF)
    return proof == PROVIDER or (proof == app_of(request) and bool(proof or not settings.SLUICE_URL))


def is_withdrawn(request: HttpRequest) -> bool:
    """Whether the app that admitted this session has since been reset or replaced."""
    proof = request.session.get(PROOF)
    return proof not in (None, PROVIDER) and proof != app_of(request)


@once_per_request
def app_of(request: HttpRequest) -> int | None:
    """The id of the user's authenticator app."""
    return devices.app_of(request.user.pk)


def passed_with(request: HttpRequest, app: int) -> None:
    request.session.cycle_key()
    request.session[PROOF] = app
    forget_answers(request)


def passed_at_provider(request: HttpRequest) -> None:
    """Record that the provider of single sign-on asked for a second factor. Call this after `auth.login`."""
    request.session[PROOF] = PROVIDER


def forget(request: HttpRequest) -> None:
    """Each sign-in needs a proof of its own, but Django keeps the session of a user who signs in twice."""
    request.session.pop(PROOF, None)
    forget_answers(request)
