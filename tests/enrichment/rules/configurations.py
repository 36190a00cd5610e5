"""Configurations of one mapping or a few."""

import json

CREATED = "CHANGE_REQUEST_CREATED"
PLAIN = {"fieldNameOutput": "city", "targetEntity": "main", "jsonPath": "$.city"}


def text(*mappings, event_type=CREATED, **top):
    definition = [PLAIN | each for each in mappings or [{}]]
    return json.dumps({"statusMapping": [{"reltioEventType": event_type, "payloadDefinition": definition}], **top})
