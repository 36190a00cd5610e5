"""What an examiner's buttons do. Each action is logged in the claim's history, in the same transaction."""

from collections.abc import Callable

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.views.decorators.http import require_POST

from claims.admin.fields import Dollars
from claims.admin.wording import PEND_REASONS, difference_in_words
from claims.models import Claim
from claims.rules.adjudication import decisions as codes
from claims.rules.adjudication.pends import no_ruling
from claims.rules.adjudication.records import VOID
from claims.rules.adjudication.remarks import REMARKS, demands_a_remark
from claims.services.adjudication import examining
from engine.admin.access.refusals import require
from engine.admin.access.scoping import View
from engine.admin.confirming import Question, ask_first
from engine.admin.pages import url_of
from engine.admin.typed import whole_number
from engine.errors import Refused
from formats.money import amount
from intake.models import Member

# An action is given the number of the decision that the examiner's page showed, and says what it did.
Act = Callable[[HttpRequest, Claim, int], str]
REFUSED = "refused_action"  # In the session: what was typed for it, until the claim's page has shown that again.


def _denial_choices() -> list[tuple[str, str]]:
    needs = {True: " (needs a remark code)", False: ""}
    return [(code, f"{code}: {codes.LABELS[code]}{needs[demands_a_remark(code)]}") for code in codes.DENIALS]


class DenialForm(forms.Form):
    code = forms.ChoiceField(choices=[("", "Choose one"), *_denial_choices()])
    remarks = forms.MultipleChoiceField(
        choices=[(code, f"{code}: {meaning}") for code, meaning in REMARKS.items()],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    reason = forms.CharField(max_length=500)


class NoteForm(forms.Form):
    note = forms.CharField(max_length=500)


class PriceForm(NoteForm):
    """A price for each line. A line that is left empty goes by its fee."""

    def __init__(self, claim: Claim, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id="price_%s")
        self.numbers = list(claim.lines.order_by("number").values_list("number", flat=True))
        prices = (claim.ruling or no_ruling())["prices"]
        for number in self.numbers:
            self.fields[f"line_{number}"] = Dollars(
                f"Line {number}", size=10, required=False, empty_value=None, initial=prices.get(str(number))
            )
        self.fields["note"] = self.fields.pop("note")

    def prices(self) -> dict[int, int]:
        typed = {number: self.cleaned_data[f"line_{number}"] for number in self.numbers}
        return {number: price for number, price in typed.items() if price is not None}


def form_number(text: str) -> int:
    """A number that the page itself put in the form, such as a claim's id."""
    if (number := whole_number(text)) is None:
        raise Refused("The form was incomplete. Load the page again.")
    return number


def note_of(request: HttpRequest, doing: str) -> str:
    form = NoteForm(request.POST)
    if not form.is_valid():
        raise Refused(f"{doing} needs a note of at most 500 characters.")
    return str(form.cleaned_data["note"])


def log(request: HttpRequest, claim: Claim, done: str) -> None:
    admin.site.get_model_admin(Claim).log_change(request, claim, done)


@transaction.atomic
def perform(act: Act, request: HttpRequest, claim: Claim, seen: int) -> str:
    done = act(request, claim, seen)
    log(request, claim, done)
    return done


def button(act: Act) -> View:
    @require_POST
    def view(request: HttpRequest, claim: Claim) -> HttpResponse:
        require(request, "claims.change_claim")
        if (question := _before(act, request, claim)) and (asking := ask_first(request, claim, question)):
            return asking
        try:
            done = perform(act, request, claim, form_number(request.POST.get("seen", "")))
        except Refused:
            request.session[REFUSED] = [claim.pk, act.__name__, request.POST.urlencode()]
            raise
        waits = claim.pend_reason or claim.awaits_approval
        messages.add_message(request, messages.WARNING if waits else messages.SUCCESS, done)
        return HttpResponseRedirect(url_of(claim))

    return view


def _before(act: Act, request: HttpRequest, claim: Claim) -> Question | None:
    """Ask before a payment that has gone out is taken back. Until then, a decision moves no money."""
    is_current = request.POST.get("seen") == str(claim.sequence)
    reverses = act in (again, pick, override) or (act is price and (claim.ruling or no_ruling())["prices"])
    if not (reverses and is_current and claim.paid and examining.is_remitted(claim)):
        return None
    effect = "The next remittance takes this payment back from the provider, and pays what the claim then comes to."
    return Question(
        f"Reverse the payment of {str(claim).lower()}?",
        effect,
        {"Payment taken back": amount(claim.paid)},
        "Reverse the payment",
    )


def again(request: HttpRequest, claim: Claim, seen: int) -> str:
    """A pended claim needs no note, since the rules alone decide it and nothing is taken back."""
    note = note_of(request, "Reversing a decision") if claim.sequence == seen and not claim.pend_reason else ""
    examining.adjudicate_again(claim, request.user.get_username(), seen=seen, note=note)
    return f"Adjudicated again{note and f' ({note})'}. {outcome(claim)}"


def pick(request: HttpRequest, claim: Claim, seen: int) -> str:
    members = Member.objects.filter(group__company=claim.company_id)
    if (member := members.filter(pk=form_number(request.POST.get("member", ""))).first()) is None:
        raise Refused("The claim's company has no such member.")
    if not member.active:
        raise Refused(f"{member} has been deactivated. Pick another.")
    note = note_of(request, "Picking a member")
    examining.adjudicate_again(claim, request.user.get_username(), seen=seen, member=member, note=note)
    return f"Picked {str(member).lower()} and adjudicated again ({note}). {outcome(claim)}"


def override(request: HttpRequest, claim: Claim, seen: int) -> str:
    if claim.sequence == seen and not has_duplicate(claim):
        raise Refused(f"No line of {str(claim).lower()} is denied as a duplicate.")
    note = note_of(request, "Overriding a duplicate")
    examining.adjudicate_again(claim, request.user.get_username(), seen=seen, override_duplicates=True, note=note)
    return f"Overrode the duplicate and adjudicated again ({note}). {outcome(claim)}"


def accept(request: HttpRequest, claim: Claim, seen: int) -> str:
    note, reason = note_of(request, "Accepting a reason"), request.POST.get("pend", "")
    examining.accept(claim, reason, note, request.user.get_username(), seen=seen)
    return f'Accepted "{PEND_REASONS[reason]}" ({note}). {outcome(claim)}'


def price(request: HttpRequest, claim: Claim, seen: int) -> str:
    form = PriceForm(claim, request.POST)
    if not form.is_valid():
        raise Refused("Pricing by hand needs amounts such as 120.50, and a note of at most 500 characters.")
    prices, note = form.prices(), form.cleaned_data["note"]
    examining.price_by_hand(claim, prices, note, request.user.get_username(), seen=seen)
    lines = ", ".join(f"line {number} at {amount(cents)}" for number, cents in prices.items()) or "no line"
    return f"Priced {lines} by hand ({note}). {outcome(claim)}"


def deny(request: HttpRequest, claim: Claim, seen: int) -> str:
    form = DenialForm(request.POST)
    if not form.is_valid():
        raise Refused("A denial needs one of the listed codes, and a reason of at most 500 characters.")
    code, remarks, reason = (form.cleaned_data[name] for name in ("code", "remarks", "reason"))
    examining.deny(claim, code, reason, request.user.get_username(), seen=seen, remarks=remarks)
    return f"Denied with {', '.join([code, *remarks])}: {reason}"


def hold(request: HttpRequest, claim: Claim, seen: int) -> str:
    note = note_of(request, "Holding a claim")
    examining.hold(claim, note, request.user.get_username(), seen=seen)
    return f"Held ({note}). It goes out in no 835 until it is let go."


def let_go(request: HttpRequest, claim: Claim, seen: int) -> str:
    note = note_of(request, "Letting a claim go")
    examining.let_go(claim, seen=seen)
    return f"Ended the hold ({note}). {outcome(claim)}"


def approve(request: HttpRequest, claim: Claim, seen: int) -> str:
    note = note_of(request, "Approving a payment")
    examining.approve(claim, request.user.get_username(), seen=seen)
    return f"Approved as the second person ({note}). {outcome(claim)}"


def dismiss(request: HttpRequest, claim: Claim, seen: int) -> str:
    note, file = note_of(request, "Letting a decision stand"), claim.coverage_changed_by_id
    examining.dismiss(claim, seen=seen)
    what = f"the change of coverage by file {file}" if file else "the difference"
    return f"Dismissed {what} ({note}). The decision stands."


def undismiss(request: HttpRequest, claim: Claim, seen: int) -> str:
    examining.undismiss(claim, seen=seen)
    return "The decision is no longer let stand. The claim is listed again if it would still differ."


ACTS: list[Act] = [again, pick, override, accept, price, deny, hold, let_go, approve, dismiss, undismiss]


def offered(request: HttpRequest, claim: Claim) -> dict[str, object]:
    """What the examiner's parts of a claim's page need."""
    remitted, reviewable = examining.is_remitted(claim), claim.status in examining.OPEN_TO_REVIEW
    is_a_bill = not claim.unpayable and claim.frequency != VOID
    priceable = is_a_bill and reviewable
    holdable = is_a_bill and not (remitted or claim.hold) and (reviewable or claim.status == Claim.Status.NEW)
    first_persons = examining.first_persons(claim) if claim.awaits_approval else []
    typed = _typed_in_vain(request, claim)
    return {
        "notes": {name: form.get("note", "") for name, form in typed.items()},
        "paid": amount(claim.paid),
        "first_persons": first_persons,
        "may_approve": claim.awaits_approval and request.user.get_username() not in first_persons,
        "may_hold": holdable,
        "pricing": priceable
        and (not remitted or (claim.ruling or no_ruling())["prices"])
        and PriceForm(claim, typed.get("price")),
        "denial": reviewable and not remitted and DenialForm(typed.get("deny")),
        "is_dismissed": "dismissed" in (claim.ruling or {}),
        "has_duplicate": has_duplicate(claim),
        "difference": claim.difference and difference_in_words(claim.difference),
        "remarks": {code: text for line in _standing(claim) for code, text in line.get("remarks", {}).items()},
    }


def _typed_in_vain(request: HttpRequest, claim: Claim) -> dict[str, QueryDict]:
    """What the examiner typed for an action on this claim that has just been refused, by the action's name."""
    claim_id, name, typed = request.session.pop(REFUSED, (None, "", ""))
    return {name: QueryDict(typed)} if claim_id == claim.pk else {}


def _standing(claim: Claim) -> list[codes.LineDecision]:
    decision = claim.decisions.filter(sequence=claim.sequence, outcome=claim.status).first()
    return list(decision.lines) if decision else []


def has_duplicate(claim: Claim) -> bool:
    return any(codes.DUPLICATE in line["adjustments"] for line in _standing(claim))


def outcome(claim: Claim) -> str:
    if claim.status == Claim.Status.PENDED:
        return f"It is pended: {PEND_REASONS[claim.pend_reason].lower()}."
    if claim.awaits_approval:
        return f"Its payment of {amount(claim.paid)} waits for a second person."
    return f"It is paid {amount(claim.paid)}." if claim.status == Claim.Status.PAID else f"It is {claim.status}."
