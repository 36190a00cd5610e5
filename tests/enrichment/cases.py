import json
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples" / "enrichment"
CASES = sorted(folder.name for folder in EXAMPLES.iterdir() if folder.is_dir())
CONFIG = json.loads((EXAMPLES / "config.json").read_text())


def case(name):
    return {path.stem: json.loads(path.read_text()) for path in (EXAMPLES / name).glob("*.json")}


def state(number, time, name="hcp-changed"):
    """A case as DCR `number`, as it was at that time."""
    made = case(name)
    for dcr in (made["event"]["object"], made["dcr"]):
        dcr |= {"uri": f"changeRequests/D{number}", "updatedTime": time, "state": f"STATE_{time}"}
    return made
