from typing import Any

import orjson
from django.db import models
from django.db.models.expressions import Col


class BulkJSONField(models.JSONField[Any, Any]):
    """JSON that only Sluice writes. It omits SQLite's check of each value, which doubles the cost of an insert."""

    def db_check(self, connection: Any) -> None:
        return None

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        if isinstance(value, str) and isinstance(expression, Col):  # Twice as fast as Django's own reading.
            return orjson.loads(value)
        return super().from_db_value(value, expression, connection)
