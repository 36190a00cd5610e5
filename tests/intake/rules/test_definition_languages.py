from datetime import date

import pytest

from formats.values import DataType
from intake.rules.definitions import (
    DefinitionError,
    find_mistakes,
    read_file_definition,
    read_record_definition,
    read_schema,
)
from intake.rules.definitions.starter import STARTER
from intake.rules.schema import Meaning, Severity, WriteBack
from tests.intake.definition_texts import EXAMPLE, SCHEMA_V2, TODAY, entity, field, meant, schema

PLAN, START = meant("PlanCode"), meant("CoverageStart", "Date")
COVERAGE_KEY = 'KEY="PlanCode CoverageStart"'


def mistakes(xml):
    with pytest.raises(DefinitionError) as caught:
        read_schema(xml, TODAY)
    return caught.value.mistakes


def constraint(attributes, text="", data_type="Text"):
    return field("X", data_type, constraints=f"<Constraint {attributes}>{text}</Constraint>")


def write_back(function, argument="", data_type="Integer"):
    return field("X", data_type, f'<WriteBack FUNCTION="{function}">{argument}</WriteBack>')


def test_the_example_schema_is_read_whole():
    read = read_schema(EXAMPLE.schema, TODAY)
    born = read.by_meaning[Meaning.BIRTH_DATE]
    assert list(read.root.entities) == ["Person", "Address", "Coverage"]
    assert len(read.fields) == 15
    assert (born.path, born.display, born.aliases) == ("Member/Person/Fields/BirthDate", "Date of Birth", ("DOB",))
    assert (born.type, born.required, born.sensitive) == (DataType.DATE, Severity.ERROR, True)
    assert read.by_meaning[Meaning.GENDER].valid_values == ("F", "M", "U")
    assert read.coverage.key == ("PlanCode", "StartDate")


def test_the_example_write_backs_are_read():
    payroll = read_file_definition(EXAMPLE.file, TODAY)["Payroll"]
    assert payroll.write_back == WriteBack("Sum", "Member/Person/Fields/Salary")
    assert read_record_definition(EXAMPLE.record, TODAY)["Warnings"].write_back == WriteBack("WarningCount", "")


def test_empty_text_declares_no_fields():
    assert read_file_definition(" \n", TODAY) == read_record_definition("", TODAY) == {}


def test_the_starter_has_no_mistake():
    assert find_mistakes(STARTER, [], TODAY) == {}


def test_keywords_may_be_in_any_case_and_comments_anywhere():
    more = "<!-- a --><Sensitive>y</Sensitive><DefaultValue> $1,<!-- b -->200 </DefaultValue>"
    xml = schema(field("X", "MONEY", more, '<Constraint TYPE="required" SEVERITY="WARNING"/>'))
    read = read_schema(xml.replace(">MemberId</M", ">memberid</M"), TODAY).fields["Member/Person/Fields/X"]
    assert (read.type, read.required, read.sensitive, read.default) == ("Money", "Warning", True, "1200.00")


def test_a_nested_entity_gives_a_longer_path():
    xml = schema(entities=entity("Job", inner=entity("Pay", field("Grade"))))
    assert read_schema(xml, TODAY).fields["Member/Job/Pay/Fields/Grade"].entities == ("Job", "Pay")


def test_a_subscriber_may_be_spelled_with_a_code():
    valid = '<Constraint TYPE="ValidValues"><Value ALIASES="Self">18</Value></Constraint>'
    assert (
        read_schema(schema(meant("SubscriberId") + meant("Relationship", constraints=valid)), TODAY).self_code == "18"
    )


def test_a_schema_does_not_turn_wrong_as_days_pass():
    limits = '<Constraint TYPE="Range" MIN="today" MAX="2027-01-01"/>'
    xml = schema(field("X", "Date", "<DefaultValue>2026-12-01</DefaultValue>", limits))
    assert read_schema(xml, date(2030, 1, 1)).fields["Member/Person/Fields/X"].default == "2026-12-01"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (field(more="<Colour/>"), "<Colour> does not belong in <Field>. Expected <Name>, <Display>,"),
        (field(more="<WriteBack/>"), "<WriteBack> does not belong"),
        (field(more="<Name>Y</Name>"), "a second <Name>"),
        (field(more="oops"), 'loose text "oops"'),
        (field(more='<Display LANG="en"/>'), "cannot have the attribute LANG. Expected none."),
        (field(more="<Sensitive>Maybe</Sensitive>"), "Expected Yes or No."),
        ("<Field><Name>X</Name></Field>", "<DataType> is missing"),
        (field(""), "<Name> is missing"),
        (constraint('TYPE="Range" MIN="1"', data_type="Number"), "Expected Text, Integer, Decimal, Percent, Money or"),
        *[(field(name), "Expected an XML name") for name in ["Hire Date", "1st", "a/b", "a:b", "{a}b", "x" * 101]],
        (field("memberid"), "is taken by the field on line 2"),
        (constraint('TYPE="Unique"'), "Expected Required, ValidValues, Length, Range, Pattern or Digits."),
        (constraint('TYPE="Length" MAX="3" PAD="Yes"'), "Expected TYPE, SEVERITY, MIN or MAX."),
        (constraint('TYPE="Required" SEVERITY="Fatal"'), "Expected Error or Warning."),
        (constraint('TYPE="Required"', "No"), 'holds the text "No"'),
        (field(constraints='<Constraint TYPE="Required"/>' * 2), "a second Required"),
        (constraint('TYPE="Range" MIN="1"'), "Range does not fit the DataType Text"),
        (constraint('TYPE="Length"'), "Expected MIN, MAX or both."),
        (constraint('TYPE="Length" MAX="-1"'), "is negative"),
        (constraint('TYPE="Length" MIN="10" MAX="9"'), "MIN 10 is above MAX 9"),
        (constraint('TYPE="Range" MIN="10" MAX="9"', data_type="Money"), "MIN 10 is above MAX 9"),
        (constraint('TYPE="Range" MAX="tomorrow"', data_type="Date"), 'MAX "tomorrow" is not a date'),
        (constraint('TYPE="Pattern"', "[a-"), "Expected a regular expression"),
        (constraint('TYPE="Pattern"', "[[:digit:]]+"), "POSIX class"),
        (constraint('TYPE="Digits"', "nine"), "Expected the allowed counts"),
        (constraint('TYPE="ValidValues"'), "at least one <Value>"),
        (constraint('TYPE="ValidValues"', "<Value/>"), "is empty"),
        (constraint('TYPE="ValidValues"', "<Value>A</Value>" * 2), "listed twice"),
        (constraint('TYPE="ValidValues"', '<Value>A</Value><Value ALIASES="a">B</Value>'), 'already stands for "A"'),
        (constraint('TYPE="ValidValues"', "<Value>A</Value>", "Integer"), "is not a number"),
        (
            field(more="<DefaultValue>abc</DefaultValue>", constraints='<Constraint TYPE="Length" MAX="2"/>'),
            'The default "abc" is too long',
        ),
        (meant("BirthDate"), "BirthDate does not fit the DataType Text. Expected Date."),
        (meant("Salary"), "Expected MemberId, SubscriberId,"),
        (field(more="<Meaning>MemberId</Meaning>"), "has the meaning MemberId already"),
        (meant("SubscriberId"), "Expected a field with the meaning Relationship"),
        (meant("Relationship"), "Expected a field with the meaning SubscriberId"),
        (
            meant("SubscriberId")
            + meant("Relationship", constraints='<Constraint TYPE="ValidValues"><Value>EE</Value></Constraint>'),
            "does not allow Self",
        ),
        ("<Field>&nbsp;</Field>", "not well-formed"),
    ],
)
def test_a_mistake_in_a_field_is_reported_once_with_its_line(fields, expected):
    [(line, message)] = mistakes(schema(fields))
    assert line == 3
    assert expected in message


@pytest.mark.parametrize(
    ("entities", "expected"),
    [
        (entity("Person"), "is taken by the entity on line 2"),
        (entity("A", field("B"), inner=entity("B")), "is taken by the field"),
        (entity("Fields"), "cannot be named Fields"),
        ("<Entity/>", "NAME is missing"),
        ("<Fields/>", "Expected <Entity>."),
        (entity("A", field(), attributes='KEY="Y"'), 'KEY names "Y", which is no field of this entity. Expected X.'),
        (entity("A", field(), attributes='KEY=""'), 'KEY names ""'),
        (entity("A", field(), attributes='KEY="X"', inner=entity("B", meant("City"))), "outside any entity with a KEY"),
        (entity("A", PLAN, START), f"Expected {COVERAGE_KEY}."),
        (entity("A", PLAN), "meaning CoverageStart"),
        (entity("A", PLAN) + entity("B", START), "stands apart from PlanCode"),
        (entity("A", inner=entity("B", PLAN, START, attributes=COVERAGE_KEY)), "stands in a nested entity"),
        ('<Entity NAME="A">' * 11 + "</Entity>" * 11, "at most 10 levels"),
    ],
)
def test_a_mistake_in_an_entity_is_reported_once_with_its_line(entities, expected):
    [(line, message)] = mistakes(schema(entities=entities))
    assert line == 5
    assert expected in message


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        ("", "The text is empty"),
        ("<RecordSchema/>", "<Meaning>MemberId</Meaning>"),
        (EXAMPLE.file, "Expected <RecordSchema>."),
        ("<!DOCTYPE RecordSchema><RecordSchema/>", "DTD"),
        (schema().replace("</Meaning>", "</Meaning><DefaultValue>1</DefaultValue>"), "shared by unrelated people"),
        (" " * 1_000_001, "1,000,000 characters"),
    ],
    ids=lambda text: text[:25],
)
def test_a_mistake_in_the_whole_schema_is_reported(xml, expected):
    [(_, message)] = mistakes(xml)
    assert expected in message


def test_all_mistakes_are_reported_in_the_order_of_their_lines():
    assert [line for line, _ in mistakes(schema(meant("SubscriberId"), entity("a b")))] == [3, 5]


def test_a_flood_of_mistakes_is_cut_short():
    found = mistakes(schema("<Oops/>" * 500))
    assert (len(found), found[-1].message) == (101, "Mistakes from here on: 400 more.")


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("file", write_back("Copy"), "Expected Count or Sum."),
        ("record", write_back("Count"), "Expected Copy, ChangedFields or WarningCount."),
        ("file", write_back("Count", "lost"), "Expected records, accepted,"),
        ("file", write_back("Count", "added", "Date"), "Count does not fit the DataType Date"),
        ("file", write_back("Sum", "Salary"), "Expected a path"),
        ("file", write_back("Sum", "Member/Person/Fields/Salery"), "such as Member/Person/Fields/Salary."),
        ("file", write_back("Sum", "Member/Person/Fields/LastName"), "Sum cannot add up"),
        ("file", write_back("Sum", "Member/Person/Fields/Salary"), "Expected Money."),
        ("record", write_back("Copy", "Member/Person/Fields/BirthDate"), "Expected Date."),
        ("record", write_back("WarningCount", "all"), "Expected none."),
        ("record", meant("City"), "<Meaning> does not belong"),
        ("record", field() * 2, "is taken"),
        ("file", field("ExpectedRecordCount"), "Expected an Integer"),
    ],
)
def test_a_mistake_in_a_file_or_record_definition_is_reported(text, fields, expected):
    tag = f"{text.title()}Definition"
    found = find_mistakes(EXAMPLE._replace(**{text: f"<{tag}><Fields>\n{fields}</Fields></{tag}>"}), [], TODAY)
    [(line, message)] = found.pop(text)
    assert (line, found) == (2, {})
    assert expected in message


def test_a_write_back_may_name_a_field_that_only_an_earlier_version_has():
    texts = EXAMPLE._replace(schema=SCHEMA_V2)
    assert find_mistakes(texts, [EXAMPLE.schema, SCHEMA_V2], TODAY) == {}
    assert list(find_mistakes(texts, [], TODAY)) == ["file"]
