"""The life of a received file, from its arrival to its outcome. An app subclasses `FileType` for what is its own."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, BinaryIO, Generic, TypeVar

from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from engine import bulk, retention
from engine.access import log
from engine.errors import Refused
from engine.files import storage
from engine.files.drops.folders import Handler, Outgoing
from engine.files.drops.sending import files_to_answer, was_sent
from engine.files.options import Companies, Option, cleaned
from engine.files.statuses import REFUSED, USUAL_STATUSES, Status, statuses_by_id
from engine.models import AccessEvent, Company, DropFolder, ReceivedFile, Run
from engine.models.jobs import job_in_words
from engine.runs import guards, lifecycle, progress
from engine.runs.kinds import Kind
from engine.runs.progress import stuck_behind, switched_off
from formats.quoting import printable

F = TypeVar("F", bound=ReceivedFile)
Print = Callable[[str], object]


@dataclass(frozen=True)
class Submission(Generic[F]):
    """What came of sending a file. For a repeat, `file` is the earlier one and nothing new was queued."""

    file: F
    already_loaded: bool = False
    resumed: bool = False

    @property
    def repeat_notice(self) -> str:
        number, run = self.file.pk, self.file.run
        if self.already_loaded:
            day = timezone.localdate(run.started_at)
            return f"This file was already loaded, on {day}, as file {number}. Nothing was changed."
        state = "is still held" if run.status == Run.Status.HELD else "has not finished. It is resumed"
        return f"This file came before, as file {number}, which {state}." if self.resumed else ""


class FileType(Handler, Generic[F]):
    """One type of received file. Commands, admin pages, drop folders and retention all work from this description."""

    model: type[F]  # A `release_<model>` permission on the model says that its files can be held.
    kind: Kind
    search_title = ""  # The heading of the type's files in search results, if not `label`.
    help: str  # What the file may be, for the upload page and the load command.
    command: str  # As in `sluice COMMAND load`.
    load_verb = "load"
    options: Sequence[Option] = ()
    release_options: Sequence[Option] = ()
    outcomes: Sequence[str]  # The names in a run's counts, in the order to show them.
    statuses: Sequence[Status] = USUAL_STATUSES
    names_its_company = False  # Whether `prepare` finds the company in the file, so that senders need not choose.
    reply_model: Any = None  # The files sent back. Each has `file` and `stored`, and its `str()` is its file name.

    def __init__(self) -> None:
        self.sends_back = self.reply_model is not None

    # Receiving

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare what a sender can say about a file, on the command line or over HTTP."""
        parser.add_argument("--company", metavar="NAME", help="Needed if the file could be for several companies.")
        for option in self.options:
            option.add_arguments(parser)

    def chosen_options(self, arguments: Mapping[str, Any], companies: Companies) -> dict[str, Any]:
        return {option.name: option.from_arguments(arguments, companies) for option in self.options}

    def submit(self, stream: BinaryIO, name: str, *, actor: str, companies: Companies, **options: Any) -> Submission[F]:
        """Store a file and queue its run, unless it is a repeat. `companies` are those that the file may be for."""
        company, file = self.receive(stream, name, companies, options)
        return self.queue(file, company, actor)

    def submit_from_page(
        self, stream: BinaryIO, name: str, *, actor: str, companies: Companies, **options: Any
    ) -> Submission[F]:
        """As `submit`, for a file whose sender is at a page, and can be asked to confirm."""
        return self.submit(stream, name, actor=actor, companies=companies, **options)

    def receive(self, stream: BinaryIO, name: str, companies: Companies, options: dict[str, Any]) -> tuple[Company, F]:
        """The slow half of `submit`, which needs no transaction and does no harm if the other half never comes."""
        return self.prepare(stream, printable(name), companies, cleaned(self.options, options, companies))

    def queue(self, file: F, company: Company, actor: str) -> Submission[F]:
        with transaction.atomic():
            guards.take([self.guard(file, company)])  # Two people may send the same file at once.
            if self._has_come_before(file) and (repeat := self.find_repeat(file, company, actor)):
                return repeat
            key = self.ordering_key(file, company)
            with lifecycle.starting(self.kind, company, file, self.title(file), actor, key) as file.run:
                file.save()
        return Submission(file)

    def _has_come_before(self, file: F) -> bool:
        """Whether any file of this type had the same contents. An index answers that, however many files there are."""
        twins = "SELECT id FROM engine_storedfile WHERE size = %s AND sha256 = %s"
        sql = f'SELECT COUNT(*) FROM "{self.model._meta.db_table}" WHERE stored_id IN ({twins})'
        return bool(bulk.select(sql, file.stored.size, file.stored.sha256)[0][0])

    def prepare(self, stream: BinaryIO, name: str, companies: Companies, options: dict[str, Any]) -> tuple[Company, F]:
        """Store the contents and make the unsaved row. The run reads the file, so that even a refusal is on record."""
        [company] = companies
        return company, self.model(name=name, stored=storage.store(stream), **self.columns(company, options))

    def columns(self, company: Company, options: dict[str, Any]) -> dict[str, Any]:
        """The values of a new row's own columns. By default, each option has a column of its name."""
        return options

    def options_of(self, file: F) -> dict[str, Any]:
        """The options that the file was sent with, as `columns` kept them."""
        return {option.name: getattr(file, option.name) for option in self.options}

    def guard(self, file: F, company: Company) -> str:
        """The guard that is held while the file is checked for being a repeat."""
        return f"{self.kind.name} {company.pk}"

    def ordering_key(self, file: F, company: Company) -> str:
        """Files with the same key are worked in order of receipt."""
        return self.guard(file, company)

    def title(self, file: F) -> str:
        return file.name

    def find_repeat(self, file: F, company: Company, actor: str) -> Submission[F] | None:
        """The earlier file that stands for this unsaved one. It is sought only if the same contents have come before.

        By default, that is the company's latest file, if it has the same contents and options. An older file is loaded
        again, since later files may have undone its work.
        """
        latest = (
            self.files().filter(run__company=company, run__kind=self.kind.name).exclude(REFUSED).order_by("pk").last()
        )
        if latest is None or latest.run.status == Run.Status.CANCELLED:
            return None
        same = (latest.stored.sha256, self.options_of(latest)) == (file.stored.sha256, self.options_of(file))
        return self.repeat_of(latest) if same else None

    def repeat_of(self, earlier: F) -> Submission[F]:
        finished = earlier.run.status == Run.Status.COMPLETED
        return Submission(earlier, already_loaded=finished, resumed=not finished)

    def caution(self, file: F) -> str:
        """What the sender should know as soon as the file is queued."""
        return ""

    # Held files

    @property
    def release_permission(self) -> str:
        """Empty for a type whose files are never held."""
        meta = self.model._meta
        codename = f"release_{meta.model_name}"
        return f"{meta.app_label}.{codename}" if codename in dict(meta.permissions) else ""

    def release(self, file: F, actor: str, **options: Any) -> None:
        """Let a held file go on. The run's stages see who allowed that in the file's `released_by` column."""
        self._expect_held(file)
        with lifecycle.holding(file.run):
            self.files().filter(pk=file.pk).update(released_by=actor)
            lifecycle.reopen(file.run, self.kind.resume(file.run), f"Released by {actor}.")

    def discard(self, file: F, actor: str) -> None:
        self._expect_held(file)
        lifecycle.discard_held(file.run, actor)

    def _expect_held(self, file: F) -> None:
        file.run.refresh_from_db()
        if file.run.status != Run.Status.HELD:
            raise Refused(f"File {file.pk} is {file.run.status}. Only a held file can be released or discarded.")

    # Status and outcome

    def files(self) -> QuerySet[F]:
        return self.model._default_manager.all()

    def find(self, file_id: int) -> F:
        if file := self.files().filter(pk=file_id).first():
            return file
        raise Refused(f"There is no {self.model._meta.verbose_name} {file_id}.")

    def status(self, file: F) -> Status:
        """The status as the database has it now."""
        return statuses_by_id(self.files().filter(pk=file.pk), self.statuses)[file.pk]

    def runs(self, file: F) -> Iterable[Run]:
        """The runs that a command waits for. The next one is asked for only when the one before has stopped."""
        return progress.chain(file.run)

    def why_stopped(self, file: F) -> str:
        """What a person must do before the file can finish. Empty if nothing."""
        return self.why_run_stopped(file.run)

    def why_run_stopped(self, run: Run) -> str:
        file = run.subject_id
        if run.status == Run.Status.HELD:
            return (
                f"File {file} is held. {run.message} Run `sluice {self.command} release {file}`, or `discard {file}`."
            )
        if run.status in (Run.Status.STALLED, Run.Status.CANCELLED):
            return f"File {file} is {run.status}. {run.message} See run {run.pk} in the admin."
        if ahead := stuck_behind(run):
            return f"File {file} is waiting behind file {ahead.subject_id}, which is {ahead.status}."
        if run.status == Run.Status.RUNNING and (job := switched_off(run)):
            return f"File {file} is waiting for the job “{job_in_words(job)}”, which is switched off."
        return ""

    def has_errors(self, file: F) -> bool:
        return file.run.has_errors

    def outcome_is_personal(self, file: F) -> bool:
        """Whether the outcome tells of single records, beyond counting them."""
        return self.has_errors(file)

    def log_outcome(self, file: F, actor: str, action: AccessEvent.Action, *, polled: bool = False) -> None:
        """Call this before the outcome is printed or sent."""
        if self.outcome_is_personal(file):
            log.record(action, f"{log.name_of(file)}: outcome", file.run.company_id, actor, [file], polled=polled)

    def notices(self, file: F) -> list[str]:
        return []

    def for_command(self, message: str) -> str:
        """A stored message in a command's words. A type whose messages name its options overrides this."""
        return message

    def masked_notices(self, file: F) -> list[str]:
        """The notices for a page. A type whose notices may quote sensitive values overrides this."""
        return self.notices(file)

    def reported_status(self, file: F) -> str:
        """To a program, a file that is being worked and a file in line are both waiting."""
        return self.status(file).code.replace("running", "waiting")

    def as_json(self, file: F) -> dict[str, Any]:
        """The outcome so far. Long lists are iterators, for `engine.terminal.json_texts` to write item by item."""
        notes = {"notices": self.notices(file), "reason": self.why_stopped(file)}
        return {"file": file.pk, "status": self.reported_status(file), **self.details(file), **notes}

    def masked_json(self, file: F) -> dict[str, Any]:
        """The outcome for a user over HTTP. A type whose command prints values that pages mask overrides this."""
        return self.as_json(file)

    def details(self, file: F) -> dict[str, Any]:
        """The type's own part of the JSON."""
        return {outcome: file.run.counts.get(outcome, 0) for outcome in self.outcomes}

    def repeat_details(self, earlier: F) -> dict[str, Any] | None:
        """The JSON for a file that is already loaded, or None to report the earlier file's outcome again."""
        return None

    def print_outcome(self, file: F, write: Print, say: Print) -> None:
        """The outcome in words. `write` prints to standard output, and `say` to standard error."""
        write(f"{self.headline(file)} {self.counts_in_words(file)}".strip())

    def headline(self, file: F) -> str:
        return f"File {file.pk}: {self.reported_status(file).replace('_', ' ')}."

    def counts_in_words(self, file: F) -> str:
        counts = file.run.counts
        return ", ".join(f"{counts[name]:,} {name.replace('_', ' ')}" for name in self.outcomes if counts.get(name))

    def replies(self, file: F) -> QuerySet[Any]:
        """The replies that are ready to be sent back."""
        replies: QuerySet[Any] = self.reply_model.objects.filter(file=file)
        return replies

    def finished(self, before: datetime) -> Q:
        """The files whose contents have not been needed since `before`, so that retention may remove them."""
        return retention.closed(before)

    # Drop folders

    def folder_options(self) -> Sequence[Option]:
        return [option for option in self.options if option.in_folders]

    def take(self, folder: DropFolder, stream: BinaryIO, name: str, actor: str) -> tuple[Model, Run]:
        kept: Mapping[str, Any] = folder.options
        chosen = {each.name: each.from_folder(kept[each.name], folder) for each in self.options if each.name in kept}
        file = self.submit(stream, name, actor=actor, companies=[folder.company], **chosen).file
        return file, file.run

    def outgoing(self, folder: DropFolder) -> Iterator[Outgoing]:
        if self.sends_back:
            sort = self.reply_model._meta.model_name
            runs = files_to_answer(folder).values("run")
            unsent = self.reply_model.objects.filter(~was_sent(sort, folder), file__run__in=runs, stored__isnull=False)
            for reply in unsent.select_related("stored"):
                yield Outgoing(sort, reply.pk, str(reply), storage.chunks_of(reply.stored), about=[reply.file])
