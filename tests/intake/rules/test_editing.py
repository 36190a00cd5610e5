from dataclasses import replace
from datetime import date

import pytest

from formats.xml.parsing import parse
from intake.rules.definitions import read_schema
from intake.rules.definitions.editing import ValidValue, change_field, details_of, remove_field
from intake.rules.definitions.outline import outline
from intake.rules.schema import Severity
from tests.builders import EXAMPLES

XML = (EXAMPLES / "schema.xml").read_text()
SALARY, GENDER, CITY = "Member/Person/Fields/Salary", "Member/Person/Fields/Gender", "Member/Address/Fields/City"


def details(xml, path):
    return details_of(outline(parse(xml))[path])


def edited(path, xml=XML, **changes):
    wanted = replace(details(xml, path), **changes)
    result = change_field(xml, path, wanted)
    read_schema(result, date(2026, 6, 1))
    assert details(result, path) == wanted
    return result


def test_saving_any_field_as_it_is_changes_nothing():
    assert {edited(path) for path in outline(parse(XML)) if "/Fields/" in path} == {XML}


def test_a_range_changes_and_the_warning_beside_it_stays():
    assert edited(SALARY, minimum="1", maximum="5") == XML.replace('"Range" MIN="0"', '"Range" MIN="1" MAX="5"')
    assert edited(SALARY, minimum="") == XML.replace('          <Constraint TYPE="Range" MIN="0"/>\n', "")


def test_new_parts_are_indented_and_leave_no_trace_when_taken_away():
    values = (ValidValue("Rome", ("Roma",)), ValidValue("Oslo"))
    result = edited(CITY, required=Severity.ERROR, longest="9", valid_values=values, sensitive=True, default="Oslo")
    assert result == XML.replace(
        "<Meaning>City</Meaning>\n",
        """<Meaning>City</Meaning>
        <Sensitive>Yes</Sensitive>
        <DefaultValue>Oslo</DefaultValue>
        <Constraints>
          <Constraint TYPE="Required"/>
          <Constraint TYPE="Length" MAX="9"/>
          <Constraint TYPE="ValidValues">
            <Value ALIASES="Roma">Rome</Value>
            <Value>Oslo</Value>
          </Constraint>
        </Constraints>
""",
    )
    assert change_field(result, CITY, details(XML, CITY)) == XML


def test_comments_and_spelling_outlast_an_edit():
    xml = "<!-- Top -->\n" + XML.replace('"Required"/>', "'required' />")
    xml = xml.replace("F</Value>", "F</Value> <!-- Since 2020 -->")
    values = (ValidValue("F", ("Female",)), ValidValue("N"), ValidValue("M", ("Male", "Man")))
    assert edited(GENDER, xml, valid_values=values) == xml.replace(
        '<Value ALIASES="Male">M</Value>\n            <Value ALIASES="Unknown, X">U</Value>',
        '<Value>N</Value>\n            <Value ALIASES="Male, Man">M</Value>',
    )
    assert "<!-- Since 2020 -->" in edited(GENDER, xml, valid_values=())


def test_valid_values_can_change_their_order():
    values = details(XML, GENDER).valid_values[::-1]
    assert sorted(edited(GENDER, valid_values=values).splitlines()) == sorted(XML.splitlines())


@pytest.mark.parametrize("severity", [Severity.WARNING, None])
def test_a_required_field_can_warn_instead_or_become_optional(severity):
    path = "Member/Coverage/Fields/PlanCode"
    assert read_schema(edited(path, required=severity), date(2026, 6, 1)).fields[path].required is severity


def test_typed_text_stays_text():
    assert "&lt;/Display&gt; &amp;" in edited(CITY, display="</Display> &", aliases=('"Town"',))


def test_a_removed_field_takes_only_its_own_lines():
    start = XML.index("      <Field>\n        <Name>City")
    assert remove_field(XML, CITY) == XML[:start] + XML[XML.index("      <Field>\n        <Name>State") :]
