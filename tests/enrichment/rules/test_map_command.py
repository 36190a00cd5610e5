import base64
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples" / "enrichment"
CASE = EXAMPLES / "hcp-created"
EXPECTED = json.loads((CASE / "expected.json").read_text())


@pytest.fixture
def sluice_map(tmp_path):
    """A file is the example's unless it is given as bytes, or as None to leave it out."""

    def run(*options, **given):
        paths = {"config": EXAMPLES / "config.json"} | {
            n: CASE / f"{n}.json" for n in ("event", "dcr", "main", "tasks")
        }
        for name, data in given.items():
            paths[name] = data and tmp_path / f"{name}.json"
            if data:
                paths[name].write_bytes(data)
        arguments = [paths.pop("config"), *(f"--{name}={path}" for name, path in paths.items() if path), *options]
        environment = {**os.environ, "SLUICE_HOME": str(tmp_path / "home")}
        command = [sys.executable, "-m", "sluice", "enrichment", "map", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
        assert "Traceback" not in done.stderr
        assert not (tmp_path / "home").exists()
        return done.returncode, done.stdout, done.stderr

    return run


def config(**mapping):
    definition = [{"fieldNameOutput": "kind", "targetEntity": "event", "jsonPath": "$.type", **mapping}]
    entry = {"reltioEventType": "CHANGE_REQUEST_CREATED", "payloadDefinition": definition}
    return json.dumps({"statusMapping": [entry]}).encode()


def test_the_output_goes_to_stdout_and_the_explanation_to_stderr(sluice_map):
    status, out, err = sluice_map("--explain", "--json")
    assert (status, json.loads(out)) == (0, EXPECTED)
    assert '%DATA_SOURCE% from dcr  $.externalInfo.source\n    1 matched: ["FieldCRM"]' in err
    assert "startObjectUri: left out." in err


def test_a_packed_event_and_files_saved_on_windows_give_the_same_output(sluice_map):
    event = base64.encodebytes(gzip.compress((CASE / "event.json").read_bytes()))
    main, dcr = (CASE / "main.json").read_text().encode("utf-16"), (CASE / "dcr.json").read_text().encode("utf-8-sig")
    status, out, err = sluice_map(event=event, main=main, dcr=dcr)
    assert (status, json.loads(out), err) == (0, EXPECTED, "")


def test_an_event_with_no_dcr_is_mapped_and_unread_files_are_not_needed(sluice_map):
    done = sluice_map(config=config(), event=b'{"type": "CHANGE_REQUEST_CREATED"}', dcr=None, main=None, tasks=None)
    assert done == (0, '{"kind":"CHANGE_REQUEST_CREATED"}\n', "")


@pytest.mark.parametrize(("options", "printed"), [((), ""), (("--json",), "null\n")])
def test_an_event_type_with_no_mapping_is_skipped(sluice_map, options, printed):
    status, out, err = sluice_map(*options, event=b'{"type": "ENTITY_CHANGED"}')
    assert (status, out) == (0, printed)
    assert 'no mapping for the event type "ENTITY_CHANGED"' in err


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"tasks": None}, "Add --tasks FILE."),
        ({"main": b"{\n,"}, "main.json, line 2: This is not JSON"),
        ({"event": b"{"}, "event.json: "),
        ({"config": config(jsonPath="$.*")}, 'Field "kind": 2 values match'),
        ({"config": config(multipel="list")}, 'config.json: CHANGE_REQUEST_CREATED, mapping 1 ("kind")'),
    ],
)
def test_a_refusal_gives_its_cause_and_no_output(sluice_map, given, cause):
    status, out, err = sluice_map(**given)
    assert (status, out) == (1, "")
    assert cause in err
