import random
from datetime import date, timedelta
from importlib import import_module, resources

import pytest
from django.apps import apps

from dedupe.admin.items import ItemTable
from dedupe.models import ItemKey
from dedupe.rules.matching import Matcher
from dedupe.rules.namespaces import read_namespace
from dedupe.services import built_in, candidates, direct
from dedupe.services.namespaces import define
from engine import bulk
from engine.nodes import work
from tests.dedupe.messages import NAMESPACE, hits, message, payment

LIMITED = NAMESPACE.replace("<Namespace ", '<Namespace businessDays="1" ')


def test_matches_are_the_ten_earliest_however_far_apart_they_lie(namespace):
    chance, earlier = random.Random(1), []
    for unit in range(6):
        kinds = [(chance.choice("12"), chance.choice(["", *"123456789" * 3])) for _ in range(60)]
        records = [payment(f"{unit}.{n}", account, aux=aux) for n, (account, aux) in enumerate(kinds)]
        found = direct.check(namespace, "unit", records).matches
        for record, (account, aux), matches in zip(records, kinds, found, strict=True):
            alike = [name for name, a, x in earlier if a == account and (x == aux or not (x and aux))]
            assert [match["item"] for match in matches] == alike[:10]
            earlier.append((record["PAYMENT_ID"], account, aux))


@pytest.fixture
def read(monkeypatch):
    rows, select = [], bulk.select
    monkeypatch.setattr(candidates.bulk, "select", lambda *query: rows.extend(found := select(*query)) or found)
    return rows


def test_a_standing_order_reads_no_more_rows_as_its_history_grows(namespace, read):
    direct.check(namespace, "earlier", [payment(number) for number in range(200)])
    read.clear()
    [matches] = direct.check(namespace, "today", [payment("x")]).matches
    assert [match["item"] for match in matches] == list("0123456789")
    assert len(read) < 20


def day(number):
    return str(date(2026, 1, 1) + timedelta(number))


@pytest.mark.parametrize("preset", [None, "ach", "iso20022"])
def test_a_standing_order_does_not_read_the_sendings_that_its_date_or_serial_number_clears(company, read, preset):
    xml = (resources.files("dedupe.presets") / f"{preset}.xml").read_text() if preset else NAMESPACE
    namespace, rows = define(company, xml, "tester").namespace, []
    same = {name: "1" for name, field in read_namespace(xml).fields.items() if field.primary or field.removal}
    changing = {None: "AUX_ONUS", "ach": "EFFECTIVE_DATE", "iso20022": "DATE"}[preset]
    for month in range(30):
        read.clear()
        assert direct.check(namespace, "unit", [same | {changing: day(30 * month)}]).matches == [[]]
        rows.append(len(read))
    assert rows[29] == rows[1]
    assert len(direct.check(namespace, "again", [same | {changing: day(30 * 17)}]).matches[0]) == 1


def test_skipping_loses_no_match_while_the_secondary_keys_and_dates_change(company):
    chance, stored = random.Random(2), []
    roles = ['type="Date" withinDays="1"', 'type="Date" withinDays="4"', 'type="Date"', 'type="Identifier"', ""]
    for role in [*roles, *chance.sample(roles, 5)]:
        field = f'<Field name="A_DATE" key="secondary" {role}/>' if role else '<Field name="A_DATE"/>'
        xml = NAMESPACE.replace("</Fields>", f"{field}</Fields>")
        namespace, rules = define(company, xml, "tester").namespace, read_namespace(xml)
        for _ in range(3):
            first, dates = len(stored), ["", *map(day, range(25, 37))]
            records = [
                payment(first + n, chance.choice("123"), aux=chance.choice(["", *"1234"]))
                | {"A_DATE": chance.choice(dates)}
                for n in range(4)
            ]
            stored += [rules.prepare(each, 0).values for each in records]
            expected = Matcher(rules).find(stored, range(first, first + 4))
            found = direct.check(namespace, "unit", records).matches
            assert {first + n: [int(m["item"]) for m in each] for n, each in enumerate(found) if each} == expected


def test_a_built_in_history_stores_and_asks_only_what_it_needs(company, django_assert_num_queries):
    built_in.ensure(company.pk, NAMESPACE)
    history = built_in.BuiltIn(company.pk, NAMESPACE)
    items = [history.prepare(payment(1))]
    with django_assert_num_queries(5, exact=False) as queries:
        history.add("unit", items)
    assert not [query for query in queries if 'FROM "dedupe_unit"' in query["sql"]]
    assert list(ItemKey.objects.values_list("place", "day", "mark")) == [(None, None, None)]
    assert history.names_like(items) == {"1"}


def test_business_days_limit_matching_at_once_and_leave_the_history(send, company):
    for number, day in enumerate(["2026-09-03", "2026-09-04", "2026-09-10"]):
        send(message([payment(day)], group=f"G{number}", BusinessDay=day))
    assert define(company, LIMITED, "tester").rekeying is None
    assert hits(send(message([payment(1)], group="T", BusinessDay="2026-09-08"))) == {"1": ["2026-09-04"]}
    define(company, NAMESPACE, "tester")
    assert len(hits(send(message([payment(2)], group="U", BusinessDay="2026-09-08")))["2"]) == 4


def test_a_unit_with_no_readable_business_day_is_of_the_day_it_came(send, company):
    define(company, LIMITED, "tester")
    (
        send(message([payment(1)], BusinessDay="2020-01-02")),
        send(message([payment(2)], group="G2", BusinessDay="0000-00-00")),
    )
    assert hits(send(message([payment(3)], group="G3"))) == {"3": ["2"]}


def test_a_late_rerun_does_not_lose_its_hit(send, company):
    define(company, LIMITED, "tester")
    (
        send(message([payment(1)], BusinessDay="2026-09-01")),
        send(message([payment(2)], group="G2", BusinessDay="2026-09-01")),
    )
    assert hits(send(message([payment(2)], group="G3", uow="UG2", rerun=True, BusinessDay="2026-09-21"))) == {
        "2": ["1"]
    }


def test_a_history_is_rekeyed_to_a_loose_type_and_keeps_its_days(send, company):
    send(message([payment(1, "00 12")], BusinessDay="2026-09-01"))
    send(message([payment(2, "1-2")], group="G2", BusinessDay="2026-09-21"))
    assert define(company, LIMITED.replace('name="ACCOUNT"', 'name="ACCOUNT" type="Identifier"'), "tester").rekeying
    work.drain()
    assert hits(send(message([payment(3, "12")], group="G3", BusinessDay="2026-09-02"))) == {"3": ["1"]}


def test_the_migration_gives_keys_the_places_and_days_of_new_ones(send):
    send(message([payment(1), payment(2)], BusinessDay="2026-09-01")), send(message([payment(3)], group="G2"))
    keys = ItemKey.objects.order_by("pk").values_list("place", "day")
    before = list(keys.all())
    ItemKey.objects.update(place=None, day=None)
    import_module("dedupe.migrations.0006_keys_in_order").place_keys(apps, None)
    assert list(keys.all()) == before


def part(*numbers, total):
    return message([payment(number, amount=number) for number in numbers], total=total)


def test_an_item_in_two_overlapping_parts_is_stored_once_and_the_unit_waits_for_the_rest(send):
    send(part(1, 2, total=4))
    overlapping = send(part(2, 3, total=4))
    assert (overlapping.reply, overlapping.run.counts) == (None, {"stored": 1, "repeated": 1})
    last = send(part(3, 4, total=4))
    assert (hits(last), last.run.counts) == ({}, {"clear": 1, "repeated": 1})
    assert list(last.unit.items.order_by("place").values_list("number", "name")) == [(n, str(n)) for n in range(1, 5)]


def test_an_overlap_between_early_parts_is_found_too(send):
    send(part(1, 2, total=6)), send(part(2, 3, total=6))
    assert send(part(4, 5, total=6)).reply is None
    last = send(part(6, total=6))
    assert (hits(last), last.unit.items.count()) == ({}, 6)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([payment(1)], [payment(1), payment(1)], {"1": ["1"]}),
        ([payment(1)], [payment(1, aux="7")], {"1": ["1"]}),
    ],
    ids=["twice in one part", "other values"],
)
def test_an_item_that_is_more_than_an_overlap_is_a_hit(send, first, second, expected):
    send(message(first, total=2))
    assert hits(send(message(second, total=2))) == expected


def test_the_review_says_how_loosely_each_key_is_compared(namespace):
    loose = NAMESPACE.replace('name="ACCOUNT"', 'name="ACCOUNT" type="Identifier"')
    dated = loose.replace("</Fields>", '<Field name="DUE" key="secondary" type="Date" withinDays="3"/></Fields>')
    define(namespace.company, dated, "tester")
    roles = {column.name: column.role for column in ItemTable(namespace, [], revealed=False).columns}
    assert roles["ACCOUNT"] == "primary key, ignoring spaces, dashes and leading zeros"
    assert (roles["DUE"], roles["AMOUNT"]) == ("secondary key, within 3 days", "primary key")
