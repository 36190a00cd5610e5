"""Applies the lists of screening rules, in order. docs/claims/adjudication.md has the rules in words."""

from claims.rules.adjudication.pends import Pended
from claims.rules.adjudication.screening.claim_rules import CLAIM_RULES
from claims.rules.adjudication.screening.denials import DENIALS
from claims.rules.adjudication.screening.line_rules import LINE_RULES, PRICING_RULES, TOTAL_RULES
from claims.rules.adjudication.screening.review import Review, Rule, Service, pend_by


def screen(review: Review) -> list[Service]:
    """Raise Pended, or give the claim's lines, each with its denial or else the terms that price it."""
    accepted = review.ruling["accepted"]
    pend_by(CLAIM_RULES, review, accepted)
    services = [Service(review, number, line) for number, line in enumerate(review.bill.lines, 1)]
    _pend_by_line(LINE_RULES, services, accepted)
    passed: list[Service] = []
    for service in services:
        service.passed_before = passed.copy()
        for denial, applies in DENIALS:
            if applies(service):
                service.denial = denial
                break
        else:
            passed.append(service)
    if passed:
        _pend_by_line(PRICING_RULES, passed, accepted)
        for service in passed:
            service.allowed = service.price()
        pend_by(TOTAL_RULES, passed, accepted)
    return services


def _pend_by_line(rules: list[Rule[Service]], services: list[Service], accepted: list[str]) -> None:
    """The message names every line that fails the rule, since accepting the reason lets them all pass."""
    for rule in rules:
        finds = rule.finds
        for service in services:
            if finds(service) and rule.code not in accepted:
                failed = [(each.number, why) for each in services if (why := finds(each))]
                raise Pended(rule.code, " ".join(f"Line {n}: {rule.sentence.format(why)}" for n, why in failed))
