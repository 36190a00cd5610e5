"""Digests, which show that a message or a file has the same items as an earlier one."""

from hashlib import blake2b

import orjson

DIGEST_LIMIT = 1 << 61  # A digest is the sum of its items' below this, so they can be added in any order.


def digest_of(item: object) -> int:
    return int.from_bytes(blake2b(orjson.dumps(item, option=orjson.OPT_SORT_KEYS), digest_size=8).digest())
