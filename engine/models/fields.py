from typing import Any

from django.db import models


class BulkJSONField(models.JSONField[Any, Any]):
    """Only Sluice writes it, so SQLite need not parse every value to check it, which doubles an insert's cost."""

    def db_check(self, connection: Any) -> None:
        return None
