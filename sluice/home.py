"""The folder that holds this installation's data and secret key."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path


def data_folder() -> Path:
    home = Path(os.environ.get("SLUICE_HOME") or user_data_path("sluice")).expanduser().absolute()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(home.iterdir()):  # An empty folder may have been made beforehand, with a wider mode.
            home.chmod(0o700)
    except OSError as error:
        raise ImproperlyConfigured(f"{home} cannot hold Sluice's data: {error.strerror}. Set SLUICE_HOME.") from error
    return home


def secret_key(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            path.hardlink_to(draft.name)  # The key appears whole, and the first of two racing commands wins.
    return path.read_text().strip()


def private_database(home: Path) -> Path:
    """Create the database's file for its owner alone. SQLite would let anyone read the file and its journals."""
    path = home / "sluice.sqlite3"
    if not path.exists():
        path.touch(mode=0o600)
    return path
