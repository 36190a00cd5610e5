import csv
import json
import os
from pathlib import Path

import pytest
from django.core.management import load_command_class

from tests.claims import files
from tests.claims.files import EXAMPLES, claim, damaged, file_of, provider, subscriber


@pytest.fixture
def check(tmp_path, capsys):
    """Without the `db` fixture, so that any use of the database fails."""

    def run(data, *options):
        (path := tmp_path / "claims.837").write_bytes(data)
        try:
            load_command_class("claims", "claims").run_from_argv(["sluice", "claims", "check", str(path), *options])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_a_valid_file_gives_its_totals(check):
    status, out, _ = check((EXAMPLES / "visits.837").read_bytes(), "--json")
    totals = {"claims": 12, "accepted": 12, "rejected": 0, "charged": "21040.00", "service_lines": 15}
    assert (status, json.loads(out)) == (0, {**totals, "errors": [], "warnings": []})


def test_each_rejected_claim_lists_its_errors_and_counts_in_the_totals(check):
    loops = [
        *provider("1234567890"),
        *subscriber(""),
        *claim("A1"),
        *claim("A2", total="50"),
        *subscriber(),
        *claim("A3"),
    ]
    status, out, _ = check(file_of(loops), "--json")
    result = json.loads(out)
    assert (status, result["accepted"], result["rejected"], result["charged"]) == (3, 1, 2, "350.00")
    assert [(each["segment"], each["line"], each["claim"], each["element"]) for each in result["errors"]] == [
        (15, 15, "A1", "NM103"),
        (15, 15, "A2", "NM103"),
        (25, 25, "A2", "CLM02"),
    ]
    assert [each["claim"] for each in result["warnings"]] == ["A1", "A2", "A3"]


@pytest.mark.parametrize("extra", [["ST*834*0002", "SE*2*0002"], files.transaction_set(provider(), "0002")])
def test_an_error_over_no_claim_needs_attention_too(check, extra):
    data = files.saved(files.interchange(files.group(files.transaction_set(files.claims(1)), extra)))
    status, out, _ = check(data, "--json")
    assert (status, json.loads(out)["accepted"]) == (3, 1)
    assert [each["claim"] for each in json.loads(out)["errors"]] == [None]


def test_a_refused_file_prints_its_cause_and_no_result(check):
    status, out, err = check(file_of(files.claims(2))[:-40], "--json")
    assert (status, out) == (1, "")
    assert err.startswith("claims.837, line ")
    assert "cut short" in err


def test_a_person_gets_a_line_for_each_error_with_no_control_characters(check):
    status, out, _ = check(damaged(file_of(files.claims(2)), "CLM", "CLM*A\x1b1*150***11:B:1*Y*A*Y*Y"))
    error, totals = out.splitlines()
    assert status == 3
    assert error.startswith("claims.837, line 20, segment 20, claim A?1: CLM01")
    assert totals == "claims.837: claims 2, accepted 1, rejected 1; service lines 2, charged 300.00."


@pytest.mark.skipif(not os.environ.get("SLUICE_CORPORA"), reason="SLUICE_CORPORA is not set")
def test_every_public_837_gives_the_counts_and_totals_of_its_index(check):
    folder = Path(os.environ["SLUICE_CORPORA"], "x12")
    rows = list(csv.DictReader((folder / "index.tsv").read_text().splitlines(), delimiter="\t"))
    errors = {}
    for row in rows:
        status, out, _ = check((folder / row["file"]).read_bytes(), "--json")
        if "/837" not in row["file"]:
            assert status == 1
            continue
        result = json.loads(out)
        for name in ("claims", "charged", "service_lines"):
            assert str(result[name]) == row[name], row["file"]
        errors |= {Path(row["file"]).stem: each["element"] for each in result["errors"]}
    assert errors == {"837-institutional-claim": "DTP03"}
