"""The stand-in for Reltio, with a record of its requests and failures to order."""

import threading

from enrichment.stand_in import Answer, StandIn


class FaultyReltio(StandIn):
    def __init__(self):
        super().__init__()
        self.requests, self._failures, self._lock = [], [], threading.Lock()

    def expire_tokens(self):
        self._tokens.clear()

    def fail(self, status, times=1, matching="", retry_after=None):
        """Fail the next requests whose line holds `matching`. With none given, token requests are spared."""
        headers = () if retry_after is None else (("Retry-After", str(retry_after)),)
        with self._lock:
            self._failures += [(matching or "GET ", Answer(status, {"error": "Told to fail"}, headers))] * times

    def answer(self, method, target, headers, body):
        self.requests.append(line := f"{method} {target}")
        with self._lock:
            for place, (matching, _) in enumerate(self._failures):
                if matching in line:
                    return self._failures.pop(place)[1]
        return super().answer(method, target, headers, body)
