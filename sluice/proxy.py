"""The address at which a reverse proxy offers the admin."""

import re

from django.core.exceptions import ImproperlyConfigured

ADDRESS = re.compile(r"https://(?P<host>[a-z0-9.-]+|\[[0-9a-f:]+\])(?P<port>:\d{1,5})?(/admin)?/?")


def host_and_origin(url: str) -> tuple[str, str]:
    """Split SLUICE_URL. The origin is spelled as browsers send it: in lower case, and without the default port."""
    if not (found := ADDRESS.fullmatch(url.strip().lower())):
        raise ImproperlyConfigured("SLUICE_URL must have a form such as https://sluice.example.com, with no path.")
    port = "" if found["port"] in (None, ":443") else found["port"]
    return found["host"], f"https://{found['host']}{port}"
