import pytest

from engine.admin.pages import url_of
from engine.models import Company
from engine.nodes import work
from intake.models import IntakeFile
from intake.rules.definitions.translations import Answer
from intake.services import loads, translations
from tests.builders import errors, insured, member, members, spans, status, subscriber, tax_id, x12_file, xml_file
from tests.staff import staff

PLAN, GENDER = "Member/Coverage/Fields/PlanCode", "Member/Person/Fields/Gender"
LONG = "Blue Advantage Gold Preferred Provider Organization 500"
START = "2026-01-01"


def census(*rows):
    lines = [f"{tax_id(n)},Self,Pat{n},Rao,1980-03-14,{row},{START}" for n, row in enumerate(rows, 1)]
    return "\n".join(["SSN,Relationship,First Name,Last Name,DOB,Gender,Plan,Coverage Start", *lines]).encode()


def fresh(file):
    work.drain()
    return IntakeFile.objects.get(pk=file.pk)


@pytest.fixture
def send(load, profile):
    return lambda *rows: load(census(*rows), profile=profile)


@pytest.fixture
def translate(sluice, profile):
    return lambda *arguments: sluice("intake", "translate", "Enrollment", "--group", "2012", *arguments)


def test_a_new_value_is_asked_about_once_and_a_typo_only_rejects_its_row(send, translate):
    file = send(*["Woman,HLT"] * 15, *["WOMAN,HLT"] * 15, "Femal,HLT")
    assert (status(file), members()) == ("held", [])
    assert 'does not know: Gender "Woman" (30 records).' in file.run.message
    assert [(each["theirs"], each["records"]) for each in translate("--json").json["unknown"]] == [
        ("Woman", 30),
        ("Femal", 1),
    ]
    assert translate("--set", "gender", "Woman", "female").status == 3
    assert fresh(file).run.counts == {"added": 30, "rejected": 1}
    assert member(30)["data"]["Person"]["Gender"] == "F"
    assert status(send(*["woman,HLT"] * 6)) == "completed"


def test_a_translation_holds_in_every_format(load, send, translate):
    assert translate("--set", "Plan", "Gold  PPO", "PPO1").status == 0
    send("F,gold ppo")
    load(xml_file(subscriber(2, [("Gold PPO", START)]), subscriber(3, [("PPO1", START)])))
    load(x12_file(insured(4, "021", "HD*021**HLT*GOLD PPO", "DTP*348*D8*20260101")))
    assert [spans(number) for number in (1, 2, 3, 4)] == [[("PPO1", START)]] * 4


def test_a_sender_whose_plans_are_translated_is_asked_about_a_new_one_by_its_whole_name(send, translate, profile):
    translate("--set", "Plan", "Gold", "PPO1")
    file = send(*[f"F,{LONG}"] * 5, *[f"F,{LONG}0"] * 5)
    assert translate("--set", "Plan", LONG, "PPO2").status == 3
    assert status(fresh(file)) == "held"
    assert translate("--set", "Plan", f"{LONG}0", "PPO3").status == 0
    assert (spans(1), spans(6)) == ([("PPO2", START)], [("PPO3", START)])


def test_a_wide_census_has_its_plans_translated_and_is_asked_about_new_ones(load, send, translate, profile):
    translate("--set", "Plan", "Gold", "PPO1")
    wide = census(*["F,gold,Smile"] * 5, *["F,Gold,Spouse's plan"] * 5).replace(
        b",Plan,", b",Medical Plan,Dental Plan,"
    )
    assert status(load(wide, profile=profile)) == "held"
    assert translate("--set", "Plan", "Smile", "DEN", "--set", "Plan", "Spouse's plan", "declined").status == 0
    assert (spans(1), spans(6)) == ([("DEN", START), ("PPO1", START)], [("PPO1", START)])
    assert "translated as no plan" in errors(send("F,Spouse's plan"))[0][2]


def test_a_plan_that_two_lines_of_an_834_share_is_still_known(load, translate):
    translate("--set", "Plan", "Gold", "PPO")
    load(
        x12_file(
            insured(1, "021", "HD*021**HLT*GOLD", "DTP*348*D8*20260101", "HD*021**DEN*GOLD", "DTP*348*D8*20260101")
        )
    )
    assert spans(1) == [("DEN PPO", START), ("PPO", START)]


def test_a_file_that_waited_behind_the_held_one_does_not_ask_again(send, translate):
    first, second = send(*["W,HLT"] * 5), send(*["W,HLT"] * 6)
    translate("--set", "Gender", "W", "F")
    assert (status(fresh(first)), status(fresh(second)), len(members())) == ("completed", "completed", 6)


def test_an_answer_releases_no_other_hold(send, translate):
    file = send(*["W,HLT"] * 5, *["?,HLT"] * 20)
    translate("--set", "Gender", "W", "F")
    assert (fresh(file).holds, members()) == ({"rejected": 20}, [])


def test_a_release_rejects_the_records_once_and_an_answer_to_reject_is_remembered(send, translate):
    loads.release(file := send("F,HLT", *["W,HLT"] * 5), "tester")
    assert fresh(file).run.counts == {"added": 1, "rejected": 5}
    assert status(file := send(*["W,HLT"] * 6)) == "held"
    translate("--reject", "Gender", "W")
    assert "translations reject" in errors(fresh(file))[0][2]
    assert status(send(*["W,HLT"] * 7)) == "completed_with_errors"


def test_the_same_file_is_loaded_again_after_a_translation(send, translate):
    send("W,HLT")
    translate("--set", "Gender", "W", "F")
    assert send("W,HLT").run.counts == {"added": 1}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Gender", "W", "Q"], "not one of the valid values"),
        (["Gender", "Male", "F"], "keeps its meaning"),
        (["SSN", "1", "900110001"], "no field"),
        (["Plan", " ", "A"], "printable characters"),
        (["Plan", "A", "B", "--set", "Plan", "B", "C"], "cannot also stand for another"),
    ],
)
def test_a_translation_that_cannot_be_right_saves_nothing(translate, profile, arguments, cause):
    assert cause in translate("--set", "Gender", "Man", "M", "--set", *arguments).err
    profile.refresh_from_db()
    assert profile.translations == {}


def inputs(client, url):
    return {row.theirs: row.name for row, _ in client.get(url).context["rows"]}


def test_the_page_answers_a_held_file_and_changes_and_removes_the_answer(send, profile, company):
    file, url = send(*["<b>W</b>,HLT"] * 5), url_of(profile, "translations")
    editor = staff("change_intakeprofile", "view_intakefile", of=[company])
    assert url in editor.get(url_of(file)).text
    assert "&lt;b&gt;W" in editor.get(url).text
    editor.post(url, {inputs(editor, url)["<b>W</b>"]: "F"})
    assert (status(fresh(file)), len(members())) == ("completed", 5)
    old = inputs(editor, url)["<b>W</b>"]
    editor.post(url, {old: "U", "field": PLAN, "theirs": "Pets", "ours": "(reject)"})
    assert "changed meanwhile" in editor.post(url, {old: "F"}).text
    profile.refresh_from_db()
    assert profile.translations == {GENDER: {"<b>W</b>": "U"}, PLAN: {"Pets": ""}}
    editor.post(url, dict.fromkeys(inputs(editor, url).values(), ""))
    assert inputs(editor, url) == {}
    assert "is no longer translated" in editor.get(url_of(profile, "history")).text


def test_only_who_may_change_the_profile_answers(profile, company):
    translations.save(profile, [Answer(GENDER, "Woman", "F")], "tester")
    url, added = url_of(profile, "translations"), {"field": GENDER, "theirs": "W", "ours": "F"}
    viewer = staff("view_intakeprofile", "release_intakefile", of=[company])
    assert "Woman" in viewer.get(url).text
    assert viewer.post(url, added).status_code == 403
    assert staff("*", of=[Company.objects.create(name="Other")]).post(url, added).status_code == 404
