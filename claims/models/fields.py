from typing import Any

from django.db import models

from engine.models.fields import BulkJSONField


class JSONTextField(BulkJSONField):
    """Long JSON that is written and read whole. PostgreSQL keeps it as text, which spares converting it both ways."""

    def db_type(self, connection: Any) -> str:
        return "text"


class BilledTaxId(models.Func):
    """The billing provider's tax id as a claim has it, given the `fields` of the claim's N837 row."""

    output_field = models.TextField()
    template = "json_extract(%(expressions)s, '$.provider.tax_id')"

    def as_postgresql(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="(%(expressions)s::json #>> '{provider,tax_id}')", **context)
