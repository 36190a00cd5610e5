from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.values import Invalid
from intake.rules.definitions import field_reader, read_schema
from tests.intake.definition_texts import EXAMPLE, SCHEMA_V2, TODAY, cleaner, entity, field, meant, schema

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def example(name):
    return next(each for each in read_schema(EXAMPLE.schema, TODAY).fields.values() if each.name == name).clean


def outcome(clean, text):
    warnings = []
    try:
        return clean(text, warnings), warnings
    except Invalid as error:
        return None, str(error)


@pytest.mark.parametrize(
    "text",
    [
        *["1980-03-14", "19800314", "1980/03/14", "1980-3-14", "1980.03.14", "03/14/1980", "3/14/1980", "14/03/1980"],
        *["14.03.1980", "14. 3. 1980", "14 Mar 1980", "14-MAR-1980", "14MAR1980", "14th March, 1980"],
        *["March 14, 1980", "Mar. 14th 1980", "14\xa0March  1980", "1980-03-14Z", "1980-03-14-05:00"],
        *["1980-03-14T23:30:00-08:00", "1980-03-14 00:00:00.000", "3/14/1980 12:00:00\u202fAM"],
    ],
)
def test_a_date_is_read_in_any_spelling_that_can_mean_only_one_day(text):
    assert cleaner("Date")(text, []) == "1980-03-14"


@pytest.mark.parametrize(
    ("data_type", "text", "value"),
    [
        ("Date", "01/01/2026", "2026-01-01"),
        *[("Money", text, "72000.00") for text in ["$72,000.00", "72.000,00", "72 000", "72\u202f000,00 €", "72,000"]],
        *[("Money", text, "72000.00") for text in ["72000,0", "72000.000", "USD 72'000", "+072000", "72000."]],
        *[("Money", text, "-5.00") for text in ["(5.00)", "($5)", "-$5", "$-5", "5.00-", "\u22125"]],
        ("Money", "-0.00", "0.00"),
        ("Money", ".5", "0.50"),
        ("Money", "1.234.567", "1234567.00"),
        ("Integer", "1,200", "1200"),
        ("Integer", "9.0", "9"),
        ("Decimal", "37.500", "37.5"),
        ("Decimal", "1.234", "1.234"),
        ("Decimal", "0,125", "0.125"),
        ("Decimal", "1,234.5", "1234.5"),
        ("Decimal", "1.234,567", "1234.567"),
        ("Decimal", "100", "100"),
        ("Percent", "15%", "15"),
        ("Percent", "12,50 %", "12.5"),
        ("Text", "Jose\u0301", "José"),
        ("Text", "12 Elm St\r\n    Apt\t4\xa0B", "12 Elm St Apt 4 B"),
        ("Text", "\ufeffAmara \u200b", "Amara"),
        ("Text", "=1+1 <b>", "=1+1 <b>"),
    ],
)
def test_a_value_takes_its_canonical_form(data_type, text, value):
    assert outcome(cleaner(data_type), text) == (value, [])


@pytest.mark.parametrize(
    ("data_type", "text", "cause"),
    [
        *[("Date", text, "ambiguous") for text in ["03/04/1980", "02.11.1978"]],
        *[("Date", text, "two-digit year") for text in ["3/14/80", "14-Mar-80", "1/2/80"]],
        *[("Date", text, "not a date that exists") for text in ["1990-02-30", "13/13/1980", "0/4/1980", "1980-14-03"]],
        *[("Date", text, "not a date.") for text in ["soon", "29294", "0080-03-14", "1980-W11-5", "1980-03-14 25:00"]],
        ("Date", "１９８０-03-14", "digits other than 0 to 9"),
        ("Money", "12.3456", "more than two decimals"),
        ("Money", "72.000", "ambiguous"),
        ("Money", "9.00E+08", "exponent"),
        *[("Money", text, "not an amount") for text in ["NaN", "$", "1,23,4", "--5", "(-5)", "5k", "1_000", "5%"]],
        ("Money", "1" * 16, "too many digits"),
        ("Integer", "1.5", "not a whole number"),
        ("Integer", "١٢", "digits other than 0 to 9"),
        ("Decimal", "1,234", "ambiguous"),
        *[("Decimal", text, "not a number") for text in ["Infinity", "1.2.3", "1 2", "$5", "2²", "1e5"]],
        ("Text", "a\x00b", "control character"),
        ("Text", "\u200b", "only invisible"),
        pytest.param("Text", "x" * 4001, "more than 4,000 characters", id="long"),
    ],
)
def test_a_doubtful_value_is_refused_with_its_cause_and_is_not_quoted(data_type, text, cause):
    value, message = outcome(cleaner(data_type), text)
    assert value is None
    assert cause in message
    assert text not in message


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("TaxId", "900-11-0001", "900110001"),
        ("TaxId", "900 110 001", "900110001"),
        ("SubscriberId", "900\u201311\u20130001", "900110001"),
        ("SubscriberId", "12-3", "12-3"),
        ("PostalCode", "2134", "02134"),
        ("PostalCode", "2134-1234", "021341234"),
        ("Relationship", "ee", "Self"),
        ("Relationship", "dOMESTIC\xa0partner", "Partner"),
        ("BirthDate", "2026-06-15", "2026-06-15"),
        ("Salary", "0", "0.00"),
    ],
)
def test_the_example_schema_respells_what_people_type(name, text, value):
    assert outcome(example(name), text) == (value, [])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("TaxId", "90011000", "must have 9 digits, and has 8."),
        ("TaxId", "90011000x", "must be 9 digits"),
        ("TaxId", "９００１１０００１", "digits other than"),
        ("SubscriberId", "9.00E+08", "spreadsheet"),
        ("SubscriberId", "x" * 256, "more than 255"),
        ("PlanCode", "x" * 256, "more than 255"),
        ("PostalCode", "1234567890", "5 or 9 digits"),
        ("Gender", "Q", "Use F, M or U."),
        ("FirstName", "x" * 36, "at most 35, and is 36"),
        ("State", "M", "at least 2"),
        ("BirthDate", "2026-06-16", "is after 2026-06-15"),
        ("BirthDate", "1899-12-31", "is before 1900-01-01"),
        ("Salary", "-0.01", "below the minimum of 0.00"),
    ],
)
def test_a_constraint_refuses_with_what_it_expects(name, text, cause):
    value, message = outcome(example(name), text)
    assert value is None
    assert cause in message


def test_a_warning_is_noted_and_the_value_is_kept():
    assert outcome(example("Salary"), "1000000.01") == ("1000000.01", ["is above the maximum of 1000000.00."])
    assert outcome(example("Salary"), "1000000.00") == ("1000000.00", [])


def test_a_pattern_matches_the_whole_value_in_ascii_digits():
    clean = cleaner(constraints=r'<Constraint TYPE="Pattern">A\d|B</Constraint>')
    assert [outcome(clean, text)[0] for text in ["A1", "B", "A12", "xB", "A١"]] == ["A1", "B", None, None, None]


def test_an_alias_of_a_valid_number_may_be_a_word():
    clean = cleaner("Percent", '<Constraint TYPE="ValidValues"><Value ALIASES="Full">100.0</Value></Constraint>')
    assert [outcome(clean, text)[0] for text in ["FULL", "100%", "50"]] == ["100", "100", None]


def test_other_constraints_judge_the_value_that_digits_leaves():
    clean = cleaner(constraints='<Constraint TYPE="Length" MAX="4"/><Constraint TYPE="Digits">4</Constraint>')
    assert clean("12-34", []) == "1234"


def test_self_is_known_in_any_case_where_no_relationships_are_listed():
    read = read_schema(schema(meant("SubscriberId") + meant("Relationship")), TODAY)
    clean = read.fields["Member/Person/Fields/Relationship"].clean
    assert [clean("SELF", []), clean("Aunt", [])] == [read.self_code, "Aunt"]


@quick
@given(st.decimals(-(10**12), 10**12, places=2))
def test_money_means_the_same_in_american_and_european_spelling(amount):
    american = f"{amount:,}"
    european = american.translate(str.maketrans(",.", ".,"))
    assert Decimal(cleaner("Money")(american, [])) == Decimal(cleaner("Money")(european, [])) == amount


def test_shortcuts_never_change_an_answer_and_canonical_values_stay_as_they_are(monkeypatch):
    numbers = schema(entities=entity("More", *(field(name, name) for name in ["Integer", "Decimal", "Date"])))

    def cleaners():
        schemas = [read_schema.__wrapped__(xml, TODAY) for xml in (EXAMPLE.schema, SCHEMA_V2, numbers)]
        return [each.clean for read in schemas for each in read.fields.values()]

    fast = cleaners()
    monkeypatch.setattr(field_reader, "with_shortcut", lambda full, *_: full)
    pairs = list(zip(fast, cleaners(), strict=True))

    @quick
    @given(
        st.text(max_size=40)
        | st.text("0019.,- W$", max_size=12)
        | st.dates().map(str)
        | st.decimals(-2e6, 2e6, places=2).map(str)
        | st.integers(0, 10**17).map(str)
    )
    def check(text):
        for shortcut, full in pairs if text.strip() else []:
            value, said = outcome(shortcut, text.strip())
            assert (value, said) == outcome(full, text.strip())
            assert value is None or full(value, []) == value

    check()


def test_a_pattern_that_would_take_for_ever_rejects_the_value():
    clean = cleaner(constraints='<Constraint TYPE="Pattern">(a|aa)+</Constraint>')
    assert clean("aaa", []) == "aaa"
    with pytest.raises(Invalid, match="could not be checked against the pattern"):
        clean("a" * 80 + "!", [])
