import socketserver
import threading
from datetime import timedelta
from email import message_from_bytes, policy

import pytest
from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone

from engine.errors import Refused
from engine.jobs import job_types
from engine.models import Alert, AlertDelivery, AlertRecipient, Company, DropFolder, DroppedFile, Node, Run
from engine.monitoring import alert_mail, alerts
from engine.nodes import heartbeats, sweeps, work
from engine.runs import lifecycle, stages
from engine.runs.kinds import Done, kind_of
from tests.staff import staff

SECRET = "Zebulon"


@pytest.fixture(autouse=True)
def operator(db, settings, monkeypatch):
    settings.EMAIL_URL, settings.SLUICE_URL = "memorymail://", "https://sluice.example"
    monkeypatch.setattr("sluice.sign_in.factor.has_passed", lambda request: True)  # SLUICE_URL demands one.
    return recipient("ops@example.com")


def recipient(address, company=None):
    return AlertRecipient.objects.create(address=address, company=company, added_at=Now() - timedelta(hours=1))


def hold(run):
    with lifecycle.stopped(run):
        run.title = SECRET
        stages.move_on(run, Done(hold=SECRET))
    return run


def silent_node(**values):
    node = {"name": "east", "host": "elsewhere", "pid": 1, "born": 0, "workers": 1} | values
    return Node.objects.create(heartbeat_at=Now() - timedelta(minutes=5), **node)


def raising(error):
    def action(lease):
        raise error

    return action


def test_a_held_run_is_told_once_and_without_its_title_or_message(start, mailoutbox):
    run = hold(start())
    job_types.fire("SendAlerts")
    job_types.fire("SendAlerts")
    (mail,) = mailoutbox
    assert (mail.to, mail.subject) == (["ops@example.com"], f"[Sluice] Run {run.pk} held")
    when = f"{run.served_at:%Y-%m-%d %H:%M} UTC"
    link = f"https://sluice.example/admin/engine/run/{run.pk}/change/"
    assert mail.body == f"Run {run.pk} held, {kind_of(run).label}, Prototype, {when}\n{link}\n"


def test_a_run_that_is_held_again_is_a_new_cause(start, mailoutbox):
    run = hold(start())
    alerts.find_and_send()
    with lifecycle.holding(run):
        lifecycle.reopen(run, Done(), "Released.")
    hold(run)
    alerts.find_and_send()
    assert [mail.subject for mail in mailoutbox] == [f"[Sluice] Run {run.pk} held"] * 2


def test_causes_that_come_together_go_in_one_mail(start, at, mailoutbox, admin_client):
    stopped = []
    for error in (Refused(SECRET), ValueError(SECRET)):
        stopped.append(start())
        with at("computed", raising(error)):
            work.drain()
    start()
    silent_node()
    silent_node(temporary=True)
    sweeps.sweep()
    alerts.find_and_send()
    (mail,) = mailoutbox
    assert mail.subject == "[Sluice] 3 alerts"
    told = {f"Run {stopped[0].pk} failed", f"Run {stopped[1].pk} stalled", "A node stopped answering"}
    assert {part.split(",")[0] for part in mail.body.split("\n\n")} == told
    assert (SECRET in mail.body, "A node stopped answering, Node east, " in mail.body) == (False, True)
    assert [admin_client.get(alert_mail.page_of(alert)).status_code for alert in Alert.objects.all()] == [200] * 3


def test_a_long_mail_stops_and_counts_the_rest(start, mailoutbox, monkeypatch):
    monkeypatch.setattr(alert_mail, "MOST_LISTED", 2)
    for _ in range(5):
        hold(start())
    alerts.find_and_send()
    alerts.find_and_send()
    assert [(mail.body.count(" held"), "And 3 more." in mail.body) for mail in mailoutbox] == [(2, True)]


def test_a_missing_file_is_told_once_with_its_folder_and_kind(company, mailoutbox, admin_client):
    since = timezone.now() - timedelta(days=3)
    DropFolder.objects.create(
        company=company, kind="claims", path="acme/in", expected="0 6 * * *", expected_since=since
    )
    alerts.find_and_send()
    alerts.find_and_send()
    (mail,) = mailoutbox
    assert mail.body.startswith("Expected file missing, Claim files, folder acme/in, Prototype, ")
    assert "One was expected by" in admin_client.get(mail.body.split("sluice.example")[1].strip()).text


def test_a_dropped_files_alert_names_its_folder_and_not_the_file(start, company, mailoutbox):
    folder, run = DropFolder.objects.create(company=company, kind="claims", path="acme/in"), hold(start())
    for values in ({"run": run}, {"cause": SECRET}):
        file = {"name": SECRET, "size": 1, "modified": 1, "arrived_at": Now(), "settled": True}
        DroppedFile.objects.create(folder=folder, **file, **values)
    alerts.find_and_send()
    (mail,) = mailoutbox
    assert f"Run {run.pk} held, {kind_of(run).label}, folder acme/in, " in mail.body
    assert (" refused, Claim files, folder acme/in, " in mail.body, SECRET in mail.body) == (True, False)


def test_a_companys_recipient_hears_of_that_company_alone(start, company, mailoutbox):
    recipient("ours@example.com", company)
    recipient("OPS@example.com", company)
    recipient("theirs@example.com", Company.objects.create(name="Other"))
    run = hold(start())
    silent_node(status="dead")
    alerts.find_and_send()
    assert [(*mail.to, mail.subject) for mail in mailoutbox] == [
        ("ops@example.com", "[Sluice] 2 alerts"),
        ("ours@example.com", f"[Sluice] Run {run.pk} held"),
    ]


def test_turning_alerts_on_does_not_send_the_past(start, mailoutbox):
    for age in (timedelta(hours=2), timedelta(days=30)):
        Run.objects.filter(pk=hold(start()).pk).update(served_at=Now() - age)
    alerts.find_and_send()
    assert (mailoutbox, Alert.objects.count()) == ([], 1)


def test_what_a_dead_node_was_sending_is_sent_when_its_lease_ends(start, mailoutbox, monkeypatch):
    hold(start())
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(alert_mail, "send", lambda *mail: raising(KeyboardInterrupt())(None))
        alerts.find_and_send()
    alerts.find_and_send()
    assert mailoutbox == []
    AlertDelivery.objects.update(lease_until=Now())
    alerts.find_and_send()
    assert len(mailoutbox) == 1


@pytest.mark.django_db(transaction=True)
def test_nodes_that_look_at_once_tell_each_cause_once(start, mailoutbox):
    held, together = [hold(start()) for _ in range(10)], threading.Barrier(3)

    def look():
        together.wait()
        alerts.find_and_send()
        connection.close()

    threads = [threading.Thread(target=look) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    text = "".join(mail.body for mail in mailoutbox)
    assert [text.count(f"Run {run.pk} held") for run in held] == [1] * 10


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        if self.server.down:
            return
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(message_from_bytes(data, policy=policy.default))
            self.wfile.write(b"550 unknown\r\n" if b"<gone@" in line else b"250 ok\r\n")


@pytest.fixture
def smtp(settings):
    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as server:
        server.down, server.mails = False, []
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_server_that_is_down_loses_nothing_and_a_refused_address_holds_up_no_other(start, smtp, admin_client):
    recipient("gone@example.com")
    run, smtp.down = hold(start()), True
    alerts.find_and_send()
    assert "The mail server cannot be used" in admin_client.get("/admin/engine/alert/").text
    smtp.down = False
    alerts.find_and_send()
    alerts.find_and_send()
    assert [(mail["To"], mail["Subject"]) for mail in smtp.mails] == [
        ("ops@example.com", f"[Sluice] Run {run.pk} held")
    ]
    assert "The mail server refused the address." in admin_client.get("/admin/engine/alert/").text


def test_the_command_sends_a_test_mail_or_says_why_not(sluice, smtp, settings, operator):
    assert sluice("alerts", "test").status == 0
    assert [mail["To"] for mail in smtp.mails] == ["ops@example.com"]
    refused = sluice("alerts", "test", "gone@example.com")
    assert (refused.status, "refused the address" in refused.err) == (1, True)
    settings.EMAIL_URL = ""
    assert "EMAIL_URL is not set" in sluice("alerts", "test").err
    operator.delete()
    assert "There is no alert recipient" in sluice("alerts", "test").err


def test_only_a_superuser_says_where_mail_goes(company, admin_client):
    url, form = "/admin/engine/alertrecipient/add/", {"address": "new@example.com", "company": company.pk}
    assert staff("*", of=[company]).post(url, form).status_code == 403
    assert "Everything" in admin_client.get(url).text
    assert admin_client.post(url, form).status_code == 302
    assert AlertRecipient.objects.get(company=company).address == "new@example.com"


def test_staff_see_the_alerts_of_their_own_companies(start, company):
    run = hold(start())
    silent_node(status="dead")
    alerts.find_and_send()
    assert [str(each) for each in staff("*", of=[company]).get("/admin/engine/alert/").context["cl"].result_list] == [
        f"Run {run.pk} held"
    ]
    assert staff("*").get("/admin/engine/alert/").context["cl"].result_list == []


def test_a_node_is_lost_until_a_lasting_one_of_its_name_starts():
    node = silent_node()
    heartbeats.join("east", 1, temporary=True)
    heartbeats.join("west", 1, temporary=False)
    assert list(heartbeats.lost()) == [node]
    heartbeats.join("east", 1, temporary=False)
    assert not heartbeats.lost().exists()


def test_a_lost_node_can_be_dismissed_and_a_live_one_cannot():
    live, node = heartbeats.join("west", 1, temporary=False), silent_node()
    base, viewer, operator = f"/admin/engine/node/{node.pk}", staff("view_node"), staff("view_node", "change_job")
    assert ['value="Dismiss"' in each.get(f"{base}/change/").text for each in (viewer, operator)] == [False, True]
    assert viewer.post(f"{base}/dismiss/").status_code == 403
    assert "Undo the dismissal" in operator.post(f"{base}/dismiss/", follow=True).text
    assert 'value="Dismiss"' in operator.post(f"{base}/undismiss/", follow=True).text
    operator.post(f"{base}/dismiss/")
    assert "nothing to dismiss" in operator.post(f"/admin/engine/node/{live.pk}/dismiss/", follow=True).text
    assert (list(heartbeats.lost()), list(heartbeats.alive())) == ([], [live])
