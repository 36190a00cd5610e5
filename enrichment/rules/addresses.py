"""Where a stream reads, fetches and writes."""

from typing import NamedTuple


class Addresses(NamedTuple):
    """A stream's queues, URLs and tenant. One that the configuration leaves out is empty. No URL ends in a slash."""

    input_queue: str = ""
    output: str = ""
    reltio_url: str = ""
    auth_url: str = ""
    workflow_url: str = ""
    tenant: str = ""

    @property
    def output_is_queue(self) -> bool:
        return self.output.startswith(("http://", "https://"))
