import pytest

from dedupe.models import Namespace
from engine.admin.pages import url_of
from engine.models import Company
from engine.nodes import work
from tests.dedupe.messages import NAMESPACE, message, payment
from tests.dedupe.reviewing import reviewer
from tests.staff import said, staff

ADD = "/admin/dedupe/namespace/add/"


def save(client, namespace, xml, seen=1):
    return client.post(url_of(namespace), {"xml": xml, "seen": seen}, follow=True)


def test_a_namespace_is_added_to_one_of_the_users_companies_under_a_new_name(company):
    client, other = staff("add_namespace", "view_namespace", of=[company]), Company.objects.create(name="Other")
    form = {"xml": NAMESPACE, "seen": 0, "company": company.pk}
    assert "Select a valid choice" in client.post(ADD, form | {"company": other.pk}).text
    assert said(client.post(ADD, form, follow=True)) == ["Added DUP_PAYMENT."]
    assert "DUP_PAYMENT already" in client.post(ADD, form | {"xml": NAMESPACE.replace("90", "9"), "seen": 1}).text
    assert list(Namespace.objects.values_list("company", "versions__xml")) == [(company.pk, NAMESPACE)]
    assert "90 days" in client.get("/admin/dedupe/namespace/").text


def test_a_mistake_is_shown_with_its_line_and_the_text_is_kept(namespace, admin_client):
    page = save(admin_client, namespace, NAMESPACE.replace("Integer", "Whole"))
    assert "Line 5</a>" in page.text
    assert "type=&quot;Whole&quot;" in page.text
    assert namespace.versions.count() == 1


@pytest.mark.database
def test_a_second_editor_sees_the_firsts_change_before_replacing_it(namespace, company):
    ann, bob = (staff("change_namespace", of=[company]) for _ in range(2))
    assert said(save(ann, namespace, NAMESPACE.replace("90", "30"))) == ["Saved version 2."]
    page = save(bob, namespace, NAMESPACE.replace("90", "60"))
    assert f"{ann.user} saved version 2 while you were editing" in page.text
    assert "retentionDays=&quot;30&quot;" in page.context["diff"]
    assert namespace.versions.count() == 2
    form = page.context["form"]
    assert said(save(bob, namespace, form["xml"].value(), form["seen"].value())) == ["Saved version 3."]
    versions = bob.get(url_of(namespace, "history")).text
    assert all(text in versions for text in (f"by {ann.user} on", f"by {bob.user} on", '<tr class="removed">'))


def test_new_keys_are_noted_with_their_run_until_they_are_in_force(send, namespace, admin_client):
    send(message([payment(1)]))
    page = save(admin_client, namespace, NAMESPACE.replace('key="secondary"', 'key="primary"'))
    run = url_of(namespace.versions.get(number=2).rekeying)
    assert "not yet in force" in page.text
    assert run in page.text
    work.drain()
    assert "not yet in force" not in admin_client.get(url_of(namespace)).text
    assert run in admin_client.get(url_of(namespace, "history")).text


def test_the_rights_page_gives_the_right_to_review(namespace, admin_client):
    client = staff()
    assert url_of(namespace, "rights") in admin_client.get(url_of(namespace)).text
    admin_client.post(url_of(namespace, "rights"), {"holder": f"user-{client.user.pk}", "rights": "review_namespace"})
    assert "/admin/dedupe/unit/" in client.get("/admin/").text


def test_a_reviewer_may_read_the_namespace_but_not_change_it(namespace):
    client = reviewer(namespace)
    assert "Read-only" in client.get(url_of(namespace)).text
    assert save(client, namespace, NAMESPACE.replace("90", "1")).status_code == 403
    assert client.get(ADD).status_code == 403
