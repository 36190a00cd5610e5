from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.xml.parsing import parse
from intake.rules.definitions import read_schema
from intake.rules.definitions.editing import remove_field
from intake.rules.definitions.merge import merge
from intake.rules.definitions.outline import outline
from tests.builders import EXAMPLES

TODAY = date(2026, 6, 1)
V1 = (EXAMPLES / "schema.xml").read_text()
V2 = (EXAMPLES / "schema-v2.xml").read_text()


def field(name, meaning=None, data_type="Text"):
    meaning = f"<Meaning>{meaning}</Meaning>" if meaning else ""
    return ["<Field>", [f"<Name>{name}</Name><DataType>{data_type}</DataType>{meaning}"], "</Field>"]


def entity(name, *fields, inner=(), key=None):
    held = ["<Fields>", [line for each in fields for line in each], "</Fields>"] if fields else []
    key = f' KEY="{key}"' if key else ""
    return [f'<Entity NAME="{name}"{key}>', held + [line for each in inner for line in each], "</Entity>"]


def schema(*entities, step="  "):
    def lines(items, depth):
        for item in items:
            yield from lines(item, depth + 1) if isinstance(item, list) else [step * depth + item + "\n"]

    return "".join(lines(["<RecordSchema>", [line for each in entities for line in each], "</RecordSchema>"], 0))


ID = field("Id", "MemberId")
PERSON = entity("Person", ID)
A, B, C = map(field, "ABC")


def merged(base, definition, profile=None, removed=()):
    return merge(base, definition, profile or base, set(removed), TODAY)


def kinds(result):
    return [(each.path, each.kind) for each in result.by_hand]


def test_the_example_gains_email_and_employment_and_keeps_the_rest():
    result = merged(V1, V2)
    assert result.added == ["Member/Person/Fields/Email", "Member/Employment"]
    assert list(read_schema(result.xml, TODAY).root.entities["Person"].fields)[-3:] == ["Gender", "Email", "Salary"]
    assert 'MAX="60"' in result.xml
    assert kinds(result) == [("Member/Person/Fields/LastName", "changed"), ("Member/Person/Fields/Salary", "removed")]
    assert result.by_hand[0].detail == "Length: the definition has “at most 20”, the profile “at most 60”."


def test_a_new_field_follows_its_nearest_preceding_sibling_that_the_profile_has_or_goes_first():
    base = schema(entity("Person", ID, A))
    definition = schema(entity("Person", C, ID, A, B))
    profile = schema(entity("Person", field("Own"), ID, field("Last")))
    assert merged(base, definition, profile).xml == schema(entity("Person", C, field("Own"), ID, B, field("Last")))


def test_new_things_are_found_at_any_depth():
    base = schema(entity("Person", ID, inner=[entity("Job", inner=[entity("Site", A)])]))
    job = entity("Job", B, inner=[entity("Boss", A), entity("Site", A, C)])
    definition = schema(entity("Person", ID, inner=[job]))
    result = merged(base, definition)
    assert result.added == ["Member/Person/Job/Fields/B", "Member/Person/Job/Boss", "Member/Person/Job/Site/Fields/C"]
    assert result.xml == definition


@pytest.mark.parametrize("empty", ['<Entity NAME="Job"/>', '<Entity NAME="Job"><Fields/></Entity>'])
def test_a_field_goes_into_an_empty_entity(empty):
    result = merged(schema(PERSON, [empty]), schema(PERSON, entity("Job", A)))
    assert "Member/Job/Fields/A" in read_schema(result.xml, TODAY).fields


def test_the_profile_keeps_its_own_spelling_and_comments():
    profile = "<?xml version='1.0'?>\n<!-- Ours -->\n" + schema(PERSON).replace('"Person"', "'Person' ").replace(
        "</Field>", "<Display><![CDATA[A > B]]>&#233;</Display><Constraints /></Field> <!-- <Field> -->"
    )
    result = merged(schema(PERSON), schema(entity("Person", ID, A)), profile)
    new = "      <Field>\n        <Name>A</Name><DataType>Text</DataType>\n      </Field>\n"
    assert result.xml == profile.replace("    </Fields>", new + "    </Fields>")


def test_what_staff_removed_is_not_new_nor_is_anything_inside_it():
    base = schema(entity("Person", ID, A), entity("Job", A))
    definition = schema(entity("Person", ID, A), entity("Job", A, B, inner=[entity("Site", C)]))
    result = merged(base, definition, schema(PERSON))
    assert (result.xml, result.added, result.by_hand) == (schema(PERSON), [], [])


def test_a_removed_field_that_the_definition_brings_back_is_listed_and_not_copied():
    result = merged(schema(PERSON), schema(entity("Person", ID, A)), removed=["Member/Person/Fields/a"])
    assert (result.added, kinds(result)) == ([], [("Member/Person/Fields/A", "not_copied")])


def test_a_field_that_both_added_stays_as_the_profile_has_it():
    profile = schema(entity("Person", ID, field("A", data_type="Date")))
    result = merged(schema(PERSON), schema(entity("Person", ID, A)), profile)
    assert (result.xml, kinds(result)) == (profile, [("Member/Person/Fields/A", "changed")])


def test_a_difference_that_staff_made_or_have_applied_is_not_listed():
    profile = remove_field(V1, "Member/Person/Fields/Salary").replace('MAX="60"', 'MAX="20"').replace("35", "40")
    assert merged(V1, V2, profile).by_hand == []


def test_an_entity_that_the_definition_dropped_is_listed_once():
    assert kinds(merged(schema(PERSON, entity("Job", A, B)), schema(PERSON))) == [("Member/Job", "removed")]


def test_a_field_that_would_repeat_a_meaning_is_listed_and_the_rest_is_copied():
    profile = schema(entity("Person", ID, field("Town", "City")))
    definition = schema(entity("Person", ID, A), entity("Home", B, field("City", "City"), C))
    result = merged(schema(PERSON), definition, profile)
    assert result.added == ["Member/Person/Fields/A", "Member/Home"]
    assert result.xml == schema(entity("Person", ID, A, field("Town", "City")), entity("Home", B, C))
    assert kinds(result) == [("Member/Home/Fields/City", "not_copied")]
    assert "has the meaning City already" in result.by_hand[0].detail


def test_fields_that_need_each_other_are_copied_together_beside_one_that_cannot_be():
    family, relation = field("Family", "SubscriberId"), field("Relation", "Relationship")
    definition = schema(entity("Person", family, field("Ssn", "MemberId"), relation), entity("Job", A, B, key="B"))
    result = merged(schema(PERSON), definition)
    assert result.added == ["Member/Person/Fields/Family", "Member/Person/Fields/Relation", "Member/Job"]
    assert kinds(result) == [("Member/Person/Fields/Ssn", "not_copied"), ("Member/Person/Fields/Id", "removed")]


def test_an_entity_whose_key_cannot_be_copied_is_listed_as_a_whole():
    result = merged(V1, V1.replace('NAME="Coverage"', 'NAME="Plans"'))
    assert (result.xml, kinds(result)) == (V1, [("Member/Plans", "not_copied"), ("Member/Coverage", "removed")])


def trees(depth):
    """An entity as its fields' names and its entities."""
    inner = st.dictionaries(st.sampled_from("XYZ"), trees(depth - 1)) if depth else st.just({})
    return st.tuples(st.lists(st.sampled_from("ABCD"), unique=True), inner)


def entities_of(tree):
    return [entity(name, *map(field, held[0]), inner=entities_of(held)) for name, held in tree[1].items()]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(trees(2), trees(2), trees(2), st.sampled_from(["  ", "    ", "\t"]))
def test_merge_inserts_exactly_what_is_new_in_its_place_and_only_once(base, definition, profile, step):
    base, definition = (schema(PERSON, *entities_of(tree)) for tree in (base, definition))
    profile = schema(PERSON, *entities_of(profile), step=step)
    result = merged(base, definition, profile)
    old, theirs, ours, after = (list(outline(parse(xml))) for xml in (base, definition, profile, result.xml))

    def holder(path):
        return path.rpartition("/")[0].removesuffix("/Fields")

    def siblings(paths, path):
        return [each for each in paths if each.rpartition("/")[0] == path.rpartition("/")[0]]

    new = []
    for path in theirs:
        if path not in old + ours and holder(path) in ["Member", *ours, *new]:
            new.append(path)
    assert sorted(after) == sorted(ours + new)
    assert result.added == [path for path in new if holder(path) not in new]
    for path in new:
        before_it = [each for each in siblings(theirs[: theirs.index(path)], path) if each in after]
        assert siblings(after[: after.index(path)], path)[-1:] == before_it[-1:]

    lines = iter(result.xml.splitlines())
    assert all(line in lines for line in profile.splitlines()), "Every line of the profile stays, in order."
    depth = 0
    for line in result.xml.splitlines():
        depth -= line.lstrip().startswith("</")
        assert line == step * depth + line.lstrip()
        depth += "</" not in line
    assert merged(base, definition, result.xml).added == []
