"""Run by test_toy_file_type.py, in a process that has the toy app installed."""

import io
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from engine.admin.pages import url_of
from engine.files.drops import looking, polling
from engine.jobs import job_types, schedules
from engine.models import DropFolder, Run, Schedule, StoredFile
from engine.nodes import work
from tests.engine.files.toy.models import WORD_LISTS, WordList
from tests.staff import confirmed

LIST = "/admin/toy/wordlist/"


def test_the_command_loads_knows_a_repeat_and_releases(sluice, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.commands.why_not_ready", lambda: None)  # The tables were made without migrations.
    (path := tmp_path / "words.txt").write_text("one two three")
    loaded = sluice("toy", "load", path, "--longest", "3", "--json")
    assert loaded.status == 3
    assert loaded.json.items() >= {"status": "completed_with_errors", "accepted": 2, "rejected": 1}.items()
    assert "already loaded" in sluice("toy", "load", path, "--longest", "3").err
    assert sluice("toy", "load", path).out.endswith(": completed. 3 accepted\n")
    path.write_text("")
    held = sluice("toy", "load", path, "--json").json
    assert f"sluice toy release {held['file']}" in held["reason"]
    assert sluice("toy", "release", held["file"], "--json").json["status"] == "completed"


def test_the_admin_uploads_lists_counts_finds_and_discards(admin_client, company):
    admin_client.post(f"{LIST}add/", {"file": SimpleUploadedFile("empty.txt", b""), "longest": "3"})
    work.drain()
    file = WordList.objects.get(longest="3")
    assert "The list is empty." in admin_client.get(url_of(file)).text
    assert url_of(file) in admin_client.get(LIST, {"status": "held"}).text
    assert url_of(file) not in admin_client.get(LIST, {"status": "completed"}).text
    assert "Held word lists" in admin_client.get("/admin/").text
    assert url_of(file) in admin_client.post("/admin/search/", {"q": "empty"}).text
    confirmed(admin_client, url_of(file, "discard"))
    assert url_of(file) in admin_client.get(LIST, {"status": "cancelled"}).text


def test_a_drop_folder_takes_files_with_its_options(admin_client, company, settings, tmp_path, monkeypatch):
    settings.DROP_ROOT = str(tmp_path)
    monkeypatch.setattr(looking, "STEADY_SECONDS", 0)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/words.txt").write_text("one three")
    typed = {"company": company.pk, "kind": "words", "path": "in", "enabled": "on", "longest": "3"}
    admin_client.post("/admin/engine/dropfolder/add/", typed)
    assert DropFolder.objects.get().options == {"longest": "3"}
    polling.poll()
    work.drain()
    assert WordList.objects.get().run.counts == {"accepted": 1, "rejected": 1}


def test_retention_removes_a_finished_file_and_keeps_a_held_one(company):
    for name, data in [("finished", b"one"), ("held", b" ")]:
        WORD_LISTS.submit(io.BytesIO(data), name, actor="tester", companies=[company])
    work.drain()
    long_ago = timezone.now() - timedelta(days=31)
    StoredFile.objects.update(stored_at=long_ago)
    Run.objects.exclude(ended_at=None).update(ended_at=long_ago)
    job_types.add_missing_rows()
    schedules.save(schedule := Schedule(job_id="Retention", cron="@daily"), 30)
    schedules.run_now(schedule)
    work.drain()
    assert [file.name for file in WordList.objects.filter(stored__removed_at=None)] == ["held"]
