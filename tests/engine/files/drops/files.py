from tests.builders import EXAMPLES

VISITS = (EXAMPLES.parent / "claims" / "visits.837").read_bytes()


def names(folder):
    return sorted(path.name for path in folder.iterdir() if not path.is_dir())


def contents(folder):
    return sorted(path.read_bytes() for path in folder.iterdir())
