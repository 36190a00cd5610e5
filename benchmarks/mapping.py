"""The CPU time of mapping events, beside that of a bare loop of the same paths on stock jsonpath-ng.

The bare loop only finds: it binds no parameter, counts no matches and builds no output. Its paths are parsed
beforehand with each case's parameter values pasted in. Stock jsonpath-ng refuses one of the example's paths,
`$[?('…' in @.objectURIs)]`, and is given the nearest that it takes, `$[?(@.objectURIs[*] == '…')]`. For DCR-STATUS it
reads `$.externalInfo.DCRStatus`.
"""

import re
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from enrichment.rules.configuration.reader import Payload, read_configuration
from enrichment.rules.documents import load_json
from enrichment.rules.mapping import Inputs, apply, type_of
from enrichment.rules.payloads import DcrStatus, Lookup, Selection

EXAMPLES = Path(__file__).parent.parent / "examples" / "enrichment"
EVENTS = 3000
ROUNDS = 3

Finds = list[tuple[Any, Any]]  # Each is a stock path and the document that it reads.


def compare() -> tuple[float, float]:
    """CPU seconds of the bare loop and of `apply`, for the same events: the least of a few rounds."""
    cases = _cases()
    repeats = EVENTS // len(cases)
    events, finds = cases * repeats, [find for case in cases for find in _finds(*case)] * repeats

    def bare() -> None:
        for path, document in finds:
            path.find(document)

    def mapped() -> None:
        for payload, inputs in events:
            apply(payload, inputs)

    rounds = [(_cpu(bare), _cpu(mapped)) for _ in range(ROUNDS)]
    return min(each[0] for each in rounds), min(each[1] for each in rounds)


def _cpu(work: Callable[[], None]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _cases() -> list[tuple[Payload, Inputs]]:
    payloads = read_configuration((EXAMPLES / "config.json").read_text("utf-8")).payloads
    folders = sorted(path.parent for path in EXAMPLES.glob("*/event.json"))
    cases = [Inputs(*(load_json((f / f"{name}.json").read_text("utf-8")) for name in Inputs._fields)) for f in folders]
    return [(payloads[inputs.event["type"]], inputs) for inputs in cases]


@cache
def _stock(text: str) -> Any:
    text = re.sub(r"('[^']*') in (@\.\w+)", r"\2[*] == \1", text)
    return import_module("jsonpath_ng.ext").parse(text)


def _finds(payload: Payload, inputs: Inputs) -> Finds:
    finds = []
    for mapping in payload.mappings:
        if type_of(inputs.main).startswith(mapping.type_filter):
            reads = mapping.reads
            finds += _of_type_0(reads, inputs) if isinstance(reads, Lookup) else _of_type_1(reads, inputs)
    return finds


def _of_type_0(lookup: Lookup, inputs: Inputs) -> Finds:
    text = "$.externalInfo.DCRStatus" if isinstance(lookup.path, DcrStatus) else lookup.path.text
    return [(_stock(text), getattr(inputs, lookup.source))]


def _of_type_1(selection: Selection, inputs: Inputs) -> Finds:
    finds = [find for lookup in selection.parameters.values() for find in _of_type_0(lookup, inputs)]
    matches = [path.find(document) for path, document in finds]
    if not all(matches):
        return finds
    bound = {name: found[0].value for name, found in zip(selection.parameters, matches, strict=True)}

    def step(text: str, documents: list[Any]) -> list[Any]:
        path = _stock(re.sub(r"%(\w+)%", lambda name: bound[name[1]], text))
        finds.extend((path, document) for document in documents)
        return [match.value for document in documents for match in path.find(document)]

    kept = step(selection.collection.text, [getattr(inputs, selection.source)])
    if len(kept) == 1 and isinstance(kept[0], list):
        kept = kept[0]
    if selection.filter:
        kept = step(selection.filter.text, [kept])
    if selection.select:
        step(selection.select.text, [kept] if selection.select.reads_a_list else kept)
    return finds
