"""What a screened claim is paid, to the cent. docs/claims/adjudication.md has the rules in words."""

from collections.abc import Sequence

from claims.rules.adjudication import decisions as codes
from claims.rules.adjudication.accumulators import Accumulators, Entry, Remaining
from claims.rules.adjudication.decisions import LineDecision, PaidBefore, Pricing
from claims.rules.adjudication.membership import in_force, last_covered
from claims.rules.adjudication.other_coverage import left_of_allowed
from claims.rules.adjudication.prices import percent_of
from claims.rules.adjudication.screening.review import Service
from claims.rules.reference.benefits import OUT, Benefit, Reference
from claims.rules.x12.values import LineFields
from intake.rules.members.covered import Covered

MEMBERS_SHARES = (codes.COPAY, codes.DEDUCTIBLE, codes.COINSURANCE)  # In the order in which members are charged.


def adjudicate(
    services: Sequence[Service], member: Covered, accumulators: Accumulators
) -> tuple[list[LineDecision], list[Entry]]:
    """Price the lines that screening did not deny, and move `accumulators`: by an entry for each plan and day."""
    lines, copay_days = [], set()
    entries: dict[tuple[str, str], Entry] = {}
    for service in services:
        if service.denial:
            lines.append(_explained_denial(service))
            continue
        assert service.network_plan and service.network_benefit
        line, plan, year, day = service.line, service.network_plan, service.year, service.line.first_day
        decision = _priced(service, accumulators.left(member.id, member.household, plan, year), day not in copay_days)
        if service.network_benefit.copay:
            copay_days.add(day)
        deductible = decision["adjustments"].get(codes.DEDUCTIBLE, 0)  # Credited as if we were primary.
        if line.owed is not None:
            decision = _as_secondary(decision, line.owed, _over_fee(service), line.paid_before)
        out_of_pocket, paid = 0, decision["paid"]
        for code in MEMBERS_SHARES:
            out_of_pocket += decision["adjustments"].get(code, 0)
        done = " ".join([line.service, *service.modifiers])
        entry = Entry(
            member.id, member.household, plan.code, year, deductible, out_of_pocket, plan.network, paid, day, done, 1
        )
        accumulators.add(entry)
        earlier = entries.get((plan.code, day))
        entries[plan.code, day] = earlier.plus(entry) if earlier else entry
        lines.append(decision)
    return lines, list(entries.values())


def denied(line: LineFields, code: str) -> LineDecision:
    """Deny a line. On a secondary claim the denial takes only what the patient owes, unless it is a duplicate."""
    charged = line.charged
    owed = charged if line.owed is None or code == codes.DUPLICATE else line.owed
    adjustments = {code: owed, codes.PRIOR_PAYERS: charged - owed} if owed < charged else {code: charged}
    return {"code": line.service, "charged": charged, "paid": 0, "adjustments": adjustments}


def note_plan_type(
    lines: Sequence[LineDecision], billed: Sequence[LineFields], member: Covered, reference: Reference
) -> None:
    """Record the type of a claim's plan, so that a reversal has the type of its payment even if the plan changes."""
    if not (lines and member.coverage):
        return
    at = 0 if "plan" in lines[0] else next((at for at, line in enumerate(lines) if "plan" in line), 0)
    code = lines[at].get("plan") or _likeliest_plan(billed[at], member, reference)
    plan = reference.plan(code, member.group, billed[at].first_day) or reference.plan(code, member.group)
    if plan and plan.plan_type:
        lines[at]["plan_type"] = plan.plan_type


def _likeliest_plan(line: LineFields, member: Covered, reference: Reference) -> str:
    """For a line that no plan took: the plan with a benefit for it, or else the one in force, or else the latest."""
    day = line.first_day

    def fit(span: list[str]) -> tuple[bool, bool, str]:
        return bool(reference.benefit(span[0], member.group, line.service, day)), in_force(span, day), span[1]

    return max(member.coverage, key=fit)[0]


def _explained_denial(service: Service) -> LineDecision:
    decision, plan, benefit = denied(service.line, service.denial), service.plan, service.benefit
    if plan:
        decision["plan"] = plan.code
    match service.denial:
        case codes.NO_BENEFIT if exclusion := _exclusion(service):
            first, last = exclusion.code_from, exclusion.code_to
            decision["plan"], decision["excluded"] = exclusion.plan, first if first == last else f"{first} to {last}"
        case codes.AFTER_COVERAGE:
            decision["coverage_ended"] = last_covered(service.covering, service.line.first_day)
        case codes.FILED_LATE if plan:
            decision["filing_days"] = plan.filing_days
        case codes.DUPLICATE if service.repeats:
            decision["duplicate_of"] = service.repeats
        case codes.LIMIT_REACHED if benefit and benefit.visits_per_year is not None:
            decision["visits_per_year"], decision["visits"] = benefit.visits_per_year, list(service.other_visits)
    return decision


def _exclusion(service: Service) -> Benefit | None:
    member, reference, line = service.review.member, service.review.reference, service.line
    rows = (
        reference.benefit_or_exclusion(span[0], member.group, line.service, line.first_day, service.modifiers)
        for span in member.coverage
    )
    return next(filter(None, rows), None)


def _over_fee(service: Service) -> str:
    return codes.BALANCE_BILL if service.network == OUT else codes.OVER_FEE


def _priced(service: Service, left: Remaining, copay_due: bool) -> LineDecision:
    """Split the allowed amount in the order in which members are charged."""
    assert service.plan and service.network_benefit
    benefit, allowed, charged = service.network_benefit, service.allowed, service.line.charged
    room = _within(_within(allowed, left.out_of_pocket), left.family_out_of_pocket)
    copay = _within(benefit.copay, room) if copay_due else 0
    deductible = min(left.deductible, left.family_deductible, room - copay) if benefit.deductible_applies else 0
    rest = allowed - copay - deductible
    coinsurance = _within(percent_of(rest, benefit.coinsurance_percent), room - copay - deductible)
    paid = _within(rest - coinsurance, left.annual_max)
    adjustments = {}
    for code, amount in (
        (_over_fee(service), charged - allowed),
        (codes.COPAY, copay),
        (codes.DEDUCTIBLE, deductible),
        (codes.COINSURANCE, coinsurance),
        (codes.LIMIT_REACHED, rest - coinsurance - paid),
    ):
        if amount:
            adjustments[code] = amount
    pricing: Pricing = {
        "fee": service.fee.amount if service.fee else 0,
        "allowed": allowed,
        "copay": benefit.copay,
        "coinsurance_percent": str(benefit.coinsurance_percent),
        "deductible_applies": benefit.deductible_applies,
        "deductible_left": left.deductible,
        "family_deductible_left": left.family_deductible,
        "out_of_pocket_left": left.out_of_pocket,
    }
    _note_price(pricing, service)
    _note_terms(pricing, service, left)
    decision: LineDecision = {
        "code": service.line.service,
        "charged": charged,
        "paid": paid,
        "adjustments": adjustments,
        "plan": service.plan.code,
        "pricing": pricing,
    }
    if service.same:
        decision["duplicate_of"] = service.repeats or service.same[0].claim
    return decision


def _within(cents: int, limit: int | None) -> int:
    return cents if limit is None or cents < limit else limit


def _note_price(pricing: Pricing, service: Service) -> None:
    if service.by_hand is not None:
        pricing["by_hand"] = service.by_hand
    elif (fee := service.fee) is None:
        pricing["percent_of_charges"] = str(service.percent_of_charges)
    else:
        if fee.contract:
            pricing["contract"] = fee.contract
        elif service.provider and service.provider.contract:
            pricing["not_in_contract"] = service.provider.contract
        if fee.modifier:
            pricing["fee_modifier"] = fee.modifier
        if fee.base_units is not None:
            pricing["base_units"] = fee.base_units
        if service.modifiers and (percents := service.percents(fee)):
            pricing["percents"] = [[modifier, str(percent)] for modifier, percent in percents]


def _note_terms(pricing: Pricing, service: Service, left: Remaining) -> None:
    assert service.plan and service.benefit and service.network_benefit
    if service.network == OUT:
        pricing["out_of_network"] = True
    if service.network_benefit.modifier:
        pricing["benefit_modifier"] = service.network_benefit.modifier
    if service.benefit.visits_per_year is not None:
        pricing["visit"] = [len(service.other_visits) + 1, service.benefit.visits_per_year]
    if service.plan.year_start_month != 1:
        pricing["year_start"] = f"{service.year}-{service.plan.year_start_month:02}-01"
    if left.family_out_of_pocket is not None:
        pricing["family_out_of_pocket_left"] = left.family_out_of_pocket
    if left.annual_max is not None:
        pricing["annual_max_left"] = left.annual_max


def _as_secondary(primary: LineDecision, owed: int, over_fee: str, before: PaidBefore | None) -> LineDecision:
    """Pay no more than the prior payer left to the patient. The member's shares take what is still owed."""
    payable = min(owed, left_of_allowed(before, primary["pricing"]["allowed"])) if before else owed
    paid = min(payable, primary["paid"])
    rest, shares = payable - paid, {}
    for code in (*MEMBERS_SHARES, codes.LIMIT_REACHED):
        shares[code] = min(rest, primary["adjustments"].get(code, 0))
        rest -= shares[code]
    shares |= {over_fee: rest + owed - payable, codes.PRIOR_PAYERS: primary["charged"] - owed}
    adjustments = {code: amount for code, amount in shares.items() if amount}
    decision: LineDecision = {**primary, "paid": paid, "adjustments": adjustments, "as_primary": primary["adjustments"]}
    if before:
        decision["paid_before"] = before
    return decision
