"""The search above the list of claims. Its fields are the list's query parameters, which other pages link to.

?member=4,7                 members, by their keys
?provider=1234567893        an NPI, or part of a name
?service_from=2026-05-01&service_to=2026-05-31
?group=2                    a group customer, by its key
?payment=9                  a remittance, by its key; or ?payment_number=1001
?payment_run=3
?month_paid=2026-05  ?month_received=2026-05
?pend_reason=no_fee  ?denial=CO-29  ?no_person=yes  ?person=yes  ?payable=yes  ?wait=8-15
?status=paid  ?company=1  ?file=7
"""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, QueryDict

from claims.admin.examining.accumulators import member_links
from claims.admin.wording import PAST_PEND_REASONS
from claims.models import Remittance
from claims.rules.adjudication.decisions import LABELS
from claims.rules.months import WAITS
from claims.services.tracing.finding import Sought
from engine.admin.access.scoping import choices_for, company_ids, only_company
from engine.admin.days import DayField
from engine.admin.pages import link
from engine.admin.typed import search_text
from intake.admin.coverage import GroupChoice
from intake.models import GroupCustomer, Member
from intake.services.member_search import named, named_and_born, with_id

MOST_MEMBERS = 200  # Their keys must fit in a URL.
MOST_NAMED = 3
TYPED = ("q", "provider", "service_from", "service_to", "group", "payment_number")


def _key(label: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, required=False, min_value=0, max_value=2**63 - 1, widget=forms.TextInput)


def group_field(request: HttpRequest) -> forms.Field:
    groups = choices_for(request, GroupCustomer).select_related("company")
    field = forms.ModelChoiceField if only_company(request) else GroupChoice
    return field(groups, label="Group customer", required=False, empty_label="All")


class SearchForm(forms.Form):
    q = forms.CharField(label="Claim or patient control number", required=False)
    member = forms.RegexField(rf"^\d{{1,18}}(,\d{{1,18}}){{,{MOST_MEMBERS}}}$", required=False)
    provider = forms.CharField(label="Provider's NPI or name", required=False)
    service_from = DayField(label="Service from", required=False)
    service_to = DayField(label="Service to", required=False)
    payment_number = _key("Payment number")
    payment = _key("Payment")
    payment_run = _key("Payment run")
    month_paid = DayField(label="Paid in", required=False, input_formats=["%Y-%m"])
    month_received = DayField(label="Received in", required=False, input_formats=["%Y-%m"])
    pend_reason = forms.CharField(label="Was pended for", required=False)
    denial = forms.CharField(label="Denied with", required=False)
    no_person = forms.BooleanField(label="Needed no person", required=False)
    person = forms.BooleanField(label="Needed a person", required=False)
    payable = forms.BooleanField(label="Without test data, encounters and predeterminations", required=False)
    wait = forms.ChoiceField(label="First paid after", required=False, choices=[(code, code) for code in WAITS])

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.GET, label_suffix="")
        self.request = request
        self.fields["group"] = group_field(request)

    def clean_member(self) -> list[int]:
        return [int(key) for key in self.cleaned_data["member"].split(",") if key]

    def sought(self) -> Sought:
        return Sought(**{name: self.cleaned_data[name] for name in Sought._fields})

    def narrowed_by(self) -> list[dict[str, object]]:
        """The conditions that have no box to show them, each with the list's address without it."""
        if not self.is_valid():
            return []
        sought = self.sought()
        payment = choices_for(self.request, Remittance).filter(pk=sought.payment).first() if sought.payment else None
        shown = {
            "member": sought.member and self._members(),
            "payment": payment and [link(self.request, payment, payment.number)],
            "payment_run": [sought.payment_run],
            "month_paid": sought.month_paid and [f"{sought.month_paid:%B %Y}"],
            "month_received": sought.month_received and [f"{sought.month_received:%B %Y}"],
            "pend_reason": [PAST_PEND_REASONS.get(sought.pend_reason, sought.pend_reason)],
            "denial": [f"{sought.denial} {LABELS.get(sought.denial, '')}"],
            "no_person": ["yes"],
            "person": ["yes"],
            "payable": ["yes"],
            "wait": sought.wait and [WAITS[sought.wait].label.lower()],
        }
        return [
            {"label": self[name].label, "values": values or ["none found"], "without": self._without(name)}
            for name, values in shown.items()
            if self.cleaned_data[name]
        ]

    def _members(self) -> list[str]:
        members = choices_for(self.request, Member).filter(pk__in=self.cleaned_data["member"])
        keys = list(members.values_list("pk", flat=True))
        others = [f"and {len(keys) - MOST_NAMED} more"] if len(keys) > MOST_NAMED else []
        return [*member_links(self.request, keys[:MOST_NAMED]).values(), *others]

    def _without(self, name: str) -> str:
        return _query(self.request.GET, {name: ""})


def posted_query(request: HttpRequest) -> str:
    """The list's query for a posted search. Members go by their keys, so that no id or birth date is in a URL."""
    changes = {name: search_text(request.POST.get(name)) for name in (*TYPED, "who")}
    if who := changes.pop("who"):
        keys = _members(request, who)
        if len(keys) > MOST_MEMBERS:
            messages.warning(request, f"Over {MOST_MEMBERS} members match. Give more of the name, or a birth date too.")
            keys = []
        changes["member"] = ",".join(map(str, keys)) or "0"
    return _query(request.GET, changes)


def _members(request: HttpRequest, text: str) -> list[int]:
    groups = list(GroupCustomer.objects.filter(company__in=company_ids(request)).values_list("pk", flat=True))
    members = Member.objects.filter(group__in=groups)
    found = with_id(groups, text) or named_and_born(members, text)
    if found or any(map(str.isdigit, text)):
        return found
    return list(named(members, text).values_list("pk", flat=True)[: MOST_MEMBERS + 1])


def _query(now: QueryDict, changes: dict[str, str]) -> str:
    query = QueryDict(mutable=True)
    query.update({name: str(value) for name, value in (now.dict() | changes).items() if value and name != "p"})
    return query.urlencode()
