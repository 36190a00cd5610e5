"""Taking in a file of readings, meter events or service points."""

from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from django.db import transaction

from engine.errors import Refused
from engine.files import storage
from engine.models import Company, Run
from engine.runs import guards, lifecycle
from engine.runs.kinds import Counts, Done, Kind
from formats.quoting import printable, quoted
from formats.values import Invalid
from revenue.models import ImportFile
from revenue.rules.days import check_zone
from revenue.services.importing.listing import StorePoints
from revenue.services.importing.pieces import NOT_IMPORTED, PENDING, REJECTED
from revenue.services.importing.reading import Read
from revenue.services.importing.storing import StoreRows

if TYPE_CHECKING:
    from revenue.rules.importing.layouts import Options


class MeterImport(Kind):
    name, label = "meter import", "Meter import"
    stages = (Read(), StorePoints(), StoreRows())

    def abandon(self, run: Run) -> Counts:
        run.import_file.pieces.all().delete()
        return {NOT_IMPORTED if outcome == PENDING else outcome: count for outcome, count in run.counts.items()}

    def resume(self, run: Run) -> Done:
        raise Refused("A cancelled import cannot go on. Import the file again.")


IMPORT = MeterImport()


def key_of(company_id: int) -> str:
    return f"meter imports {company_id}"


class Submission(NamedTuple):
    file: ImportFile
    repeated: bool = False  # It is the latest import, which had the same bytes and options.


def submit(stream: BinaryIO, name: str, *, company: Company, actor: str, **options: str | None) -> Submission:
    """Store the file and queue its import. `options` are those of `Options`."""
    from revenue.rules.importing.layouts import Options

    chosen = checked(Options(**{option: (value or "").strip() for option, value in options.items()}))
    stored = storage.store(stream)
    with transaction.atomic():
        key = key_of(company.pk)
        guards.take([key])  # Two people may send the same file at once.
        latest = (
            ImportFile.objects.filter(company=company).exclude(run__status=Run.Status.REFUSED).order_by("pk").last()
        )
        same = latest and (latest.stored.sha256, latest.options) == (stored.sha256, chosen)
        if latest and same and latest.run.status != Run.Status.CANCELLED:
            return Submission(latest, repeated=True)
        file = ImportFile(company=company, name=printable(name), stored=stored, options=chosen)
        with lifecycle.starting(IMPORT, company, file, file.name, actor, key) as file.run:
            file.save()
    return Submission(file)


def checked(options: "Options") -> dict[str, str]:

    try:
        options = options._replace(timezone=options.timezone and check_zone(options.timezone))
    except Invalid as invalid:
        raise Refused(f"The time zone {quoted(options.timezone)} {invalid}") from None
    given = {option: value for option, value in options._asdict().items() if value}
    if not all(value.isprintable() for value in given.values()):
        raise Refused("A column's name has a character that cannot be printed. Type it again.")
    return given


def status_of(file: ImportFile) -> str:
    with_errors = file.run.status == Run.Status.COMPLETED and file.run.counts.get(REJECTED)
    return "completed_with_errors" if with_errors else file.run.status
