"""The rules that deny a line. Each has an adjustment code, whose sentence is in `decisions.LABELS`."""

from collections.abc import Callable
from datetime import date

from claims.rules.adjudication import decisions as codes
from claims.rules.adjudication.screening.review import Service


def after_receipt(service: Service) -> bool:
    return service.line.first_day > service.review.received


def no_benefit(service: Service) -> bool:
    return not service.covering


def before_coverage(service: Service) -> bool:
    return not service.benefit and all(service.line.first_day < start for _, start, _ in service.covering)


def after_coverage(service: Service) -> bool:
    return not service.benefit


def filed_late(service: Service) -> bool:
    assert service.plan
    return (service.review.filed - date.fromisoformat(service.line.first_day)).days > service.plan.filing_days


def duplicate(service: Service) -> bool:
    return bool(service.same and service.repeats) and not service.review.override_duplicates


def no_benefit_out_of_network(service: Service) -> bool:
    return not service.network_benefit


def visits_used_up(service: Service) -> bool:
    assert service.benefit
    return service.benefit.visits_per_year is not None and service.count_visits() >= service.benefit.visits_per_year


DENIALS: list[tuple[str, Callable[[Service], bool]]] = [
    (codes.AFTER_RECEIPT, after_receipt),
    (codes.NO_BENEFIT, no_benefit),
    (codes.BEFORE_COVERAGE, before_coverage),
    (codes.AFTER_COVERAGE, after_coverage),
    (codes.FILED_LATE, filed_late),
    (codes.DUPLICATE, duplicate),
    (codes.OUT_OF_NETWORK, no_benefit_out_of_network),
    (codes.LIMIT_REACHED, visits_used_up),
]
