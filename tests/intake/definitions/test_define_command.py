import pytest

from engine.models import Company
from intake.models import IntakeProfileDefinition
from intake.services.definitions import versions
from tests.builders import EXAMPLES
from tests.intake.definition_texts import EXAMPLE, SCHEMA_V2

OTHERS = ["--file", EXAMPLES / "file.xml", "--record", EXAMPLES / "record.xml"]


@pytest.fixture
def define(sluice):
    def define(*options, name="Members", schema=EXAMPLES / "schema.xml"):
        argv = [name, "--company", "Prototype", "--type", "enrollment", "--schema", schema, *options]
        finished = sluice("intake", "define", *argv)
        return finished.status, finished.err

    return define


def current():
    return IntakeProfileDefinition.objects.get().current


def test_define_makes_the_company_and_the_first_version(define):
    assert define(*OTHERS) == (0, "Created the company Prototype.\nChecked in version 1 of Members (Enrollment).\n")
    assert versions.texts_of(current()) == EXAMPLE


@pytest.mark.parametrize("again", [[], OTHERS])
def test_a_new_version_may_drop_a_field_that_a_write_back_sums(define, again):
    define(*OTHERS)
    status, said = define(*again, name="MEMBERS", schema=EXAMPLES / "schema-v2.xml")
    assert (status, said) == (0, "Checked in version 2 of Members (Enrollment).\n")
    assert versions.texts_of(current()) == EXAMPLE._replace(schema=SCHEMA_V2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_same_text_saved_on_windows_makes_no_new_version(define, tmp_path, encoding):
    text = EXAMPLE.schema.replace("Surname", "Apellido, Año")
    saved = tmp_path / "schema.xml"
    saved.write_text(text, encoding="utf-8")
    define(schema=saved)
    saved.write_text(text, encoding=encoding, newline="\r\n")
    assert define(schema=saved) == (
        0,
        "Version 1 of Members (Enrollment) has the same content, so no new version was made.\n",
    )


def test_mistakes_are_printed_with_file_and_line_and_nothing_is_created(define, tmp_path):
    wrong = tmp_path / "wrong.xml"
    wrong.write_text(EXAMPLE.schema.replace("Money", "Cash"))
    status, said = define("--record", EXAMPLES / "file.xml", schema=wrong)
    first, second, last = said.splitlines()
    assert status == 1
    assert first.startswith(f'{wrong}, line 70: <DataType> cannot be "Cash". Expected Text,')
    assert second.startswith(f"{EXAMPLES / 'file.xml'}, line 1: ")
    assert last == "Nothing was checked in."
    assert not Company.objects.exists()


def test_a_refused_first_version_leaves_no_definition_in_a_company_that_exists(define):
    Company.objects.create(name="Prototype")
    assert define(schema=EXAMPLES / "file.xml")[0] == 1
    assert not IntakeProfileDefinition.objects.exists()


def test_an_unknown_type_code_is_refused_with_the_known_ones(define):
    status, said = define("--type", "Payroll")
    assert status == 1
    assert said.startswith('There is no definition type "Payroll". The codes are: ')
    assert "Enrollment" in said
    assert not Company.objects.exists()


def test_a_missing_or_huge_file_is_refused_by_name(define, tmp_path):
    path = tmp_path / "schema.xml"
    assert define(schema=path) == (1, f"{path} cannot be read: No such file or directory.\n")
    path.write_bytes(b" " * 4_000_001)
    assert define(schema=path) == (1, f"{path} has more than 1,000,000 characters, the limit of a definition.\n")


def test_define_is_refused_during_a_check_out(define, django_user_model):
    define()
    versions.check_out(IntakeProfileDefinition.objects.get(), django_user_model.objects.create(username="ann"))
    status, said = define(schema=EXAMPLES / "schema-v2.xml")
    assert (status, current().number) == (1, 1)
    assert said.startswith("Members has been checked out by ann since")
