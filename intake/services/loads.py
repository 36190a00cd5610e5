"""Taking in an enrollment file, and releasing or discarding one that has stopped at admission."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import BinaryIO

from django.db.models import Q
from django.utils import timezone

from engine.errors import Refused, Unsaid, refusal
from engine.files import storage
from engine.files.options import Companies
from engine.models import Run
from engine.runs import lifecycle
from engine.runs.kinds import Done
from engine.runs.progress import stuck_behind
from formats.errors import FormatError
from intake.models import IntakeFile, IntakeProfile
from intake.rules.loading import acknowledgments, envelopes
from intake.rules.loading.holds import DATE_ORDER, ProfileSettings
from intake.rules.readers.headers import check_paths
from intake.rules.readers.records import Header
from intake.rules.readers.registry import format_of, header_of
from intake.services.definitions.layouts import schema_of
from intake.services.definitions.profiles import current_of, find_group, find_profile, source_of
from intake.services.loading.reading import Split

# It has changed members, or may yet.
STANDING = Q(run__status__in=Run.OPEN) | Q(admission_sequence__isnull=False, reversed_at=None)


def prepare(
    stream: BinaryIO,
    name: str,
    companies: Companies,
    *,
    profile: IntakeProfile | None,
    independent: bool,
    dry_run: bool,
    full: bool | None,
    as_of: date | None,
    date_order: str,
) -> IntakeFile:
    """Check the file's header against its profile, store the contents, and make the unsaved row."""
    try:
        file_format = format_of(stream)
        try:
            header = header_of(file_format, stream)
        except FormatError:
            if not (profile and file_format == IntakeFile.Format.X12 and acknowledgments.can_be_answered(stream)):
                raise
            header, full, as_of = Header(), False, None  # Its run refuses it, and tells the sender by a 999.
        profile = _profile_for(header, profile, companies)
        check_paths(header, schema_of(current_of(profile)))
        _check_in_effect(profile)
        full = _is_full(full, as_of, header, profile)
        stored = storage.store(stream)
    except FormatError as error:
        raise refusal(name, error) from None
    except Refused as error:
        error.args = (f"{name}: {error}",)
        raise
    file = IntakeFile(
        profile=profile,
        name=name,
        stored=stored,
        format=file_format,
        independent=independent or bool(header.independent),
        dry_run=dry_run or bool(envelopes.why_dry_run(header.envelope, profile.verify_replaces)),
        envelope=header.envelope,
        full=full,
        as_of=as_of or (header.as_of if full else None),
        date_order=date_order,
    )
    _pin_versions(file)
    return file


def _profile_for(header: Header, chosen: IntakeProfile | None, companies: Companies) -> IntakeProfile:
    if chosen is None:
        if not (header.group and header.profile):
            raise Unsaid(
                "The file names no profile. Say which profile, of which group customer, it is for.", "profile", "group"
            )
        return find_profile(header.profile, find_group(header.group, companies))
    choices = [("group customer", header.group, chosen.group.number), ("profile", header.profile, chosen.name)]
    for what, stated, given in choices:
        if stated and stated.casefold() != given.casefold():
            raise Refused(f'The file\'s header names the {what} "{stated}", but "{given}" was chosen.')
    return IntakeProfile.objects.get(pk=chosen.pk)


def _is_full(asked: bool | None, as_of: date | None, header: Header, profile: IntakeProfile) -> bool:
    if header.only_corrections and asked:
        raise Refused("It holds only records that were rejected, so it cannot be a full file. Load it as changes.")
    stated = False if header.only_corrections else header.full
    full = next(each for each in (asked, stated, profile.full_by_default) if each is not None)
    schema = schema_of(current_of(profile))
    if full and schema.coverage and not schema.coverage_end:
        raise Refused("A full file ends coverage, and the profile has no field with the meaning CoverageEnd.")
    if as_of and not full:
        raise Refused(
            "An as-of date is only for a full file, and this is a changes file. Load it as full, or give none."
        )
    if as_of and not 1900 < as_of.year < 3000:
        raise Refused(f"The as-of date, {as_of}, is not within the years from 1901 to 2999.")
    return full


def _check_in_effect(profile: IntakeProfile) -> None:
    today = timezone.localdate()
    if profile.effective_from and today < profile.effective_from:
        raise Refused(f"The profile {profile} is not effective until {profile.effective_from}.")
    if profile.effective_to and today > profile.effective_to:
        raise Refused(f"The profile {profile} was effective only until {profile.effective_to}.")


def _pin_versions(file: IntakeFile) -> None:
    file.profile_version = current_of(file.profile)
    file.definition_version = source_of(file.profile)
    pinned = {name: getattr(file.profile, name) for name in ProfileSettings._fields}
    file.profile_settings = (file.profile_settings or {}) | pinned


def repeated_load(file: IntakeFile, actor: str) -> IntakeFile | None:
    """The profile's latest file, if the new one would only do the same. A cancelled one is set going again."""
    earlier = file.profile.files.filter(dry_run=file.dry_run).select_related("run", "stored").order_by("-run__receipt")
    latest = earlier.exclude(run__status=Run.Status.REFUSED).first()
    if latest and latest.run.status == Run.Status.CANCELLED and _is_same_load(latest, file) and _resumed(latest, actor):
        return latest
    latest = earlier.filter(STANDING).first()
    return latest if latest and latest.run.status != Run.Status.CANCELLED and _is_same_load(latest, file) else None


def older_twin(file: IntakeFile) -> IntakeFile | None:
    """An earlier file with this content that other files have followed. One held as a repeat does not count."""
    standing = file.profile.files.filter(STANDING, Q(repeats=None) | Q(released_holds__has_key="repeat"), dry_run=False)
    standing = standing.order_by("-run__receipt")
    twin = standing.filter(stored__sha256=file.stored.sha256).first()
    return twin if twin and twin != standing.first() else None


def _is_same_load(one: IntakeFile, other: IntakeFile) -> bool:
    def facts(file: IntakeFile) -> tuple[object, ...]:
        profile_settings = ProfileSettings.among(file.profile_settings)
        reading = file.profile_version_id, list(profile_settings.replacing_plans), profile_settings.subscriber_above
        columns = profile_settings.column_uses, profile_settings.second_headings
        return (
            file.stored.sha256,
            file.independent,
            file.full,
            file.as_of,
            reading,
            profile_settings.translations,
            columns,
        )

    return facts(one) == facts(other) and other.date_order in ("", one.date_order)


def _resumed(file: IntakeFile, actor: str) -> bool:
    try:
        lifecycle.retry(file.run, actor)
    except Refused:
        return False
    return True


def release(file: IntakeFile, actor: str, date_order: str = "") -> None:
    """Preview a held file or a dry run again, by its profile as that now stands, and apply it."""
    run = file.run
    with _stopped(file):
        if file.is_test:
            raise Refused(f"File {file.pk}: {envelopes.TEST}")
        if file.dry_run and run.status == Run.Status.COMPLETED:
            # It held no place in the line, so it arrives now.
            run.receipt, run.started_at = lifecycle.next_receipt(), timezone.now()
            file.repeats = older_twin(file)
        elif run.status != Run.Status.HELD:
            ahead = stuck_behind(run)
            state = f"waiting behind file {ahead.intake_file.pk}" if ahead else run.status
            raise Refused(f"File {file.pk} is {state}. Only a held file or a finished dry run can be released.")
        _take_profile_as_it_stands(file)
        file.date_order = date_order or file.date_order
        if DATE_ORDER in file.holds and not (file.date_order or file.profile.date_order):
            raise Unsaid(f"Say whether file {file.pk} has the day or the month first in its dates.", "date-order")
        # It answers only the holds that staff have seen. A dry run has yet to meet any, and stays one if it is held.
        file.dry_run = file.dry_run and run.status == Run.Status.HELD
        file.released_by, file.released_holds = actor, file.released_holds | file.holds
        _start_over(file, run, f"Released by {actor}.")


def read_again(file: IntakeFile, actor: str) -> None:
    """Read a held file by its profile as that now stands. Unlike a release, this answers none of its holds."""
    run = file.run
    with _stopped(file):
        if run.status != Run.Status.HELD:
            raise Refused(f"File {file.pk} is no longer held.")
        _take_profile_as_it_stands(file)
        _start_over(file, run, f"Read again, with the translations of {actor}.")


@contextmanager
def _stopped(file: IntakeFile) -> Iterator[None]:
    """A transaction in which the file and its run are up to date, and nobody else can change them."""
    with lifecycle.stopped(file.run):
        file.refresh_from_db(from_queryset=IntakeFile.objects.select_for_update(no_key=True))
        yield


def _take_profile_as_it_stands(file: IntakeFile) -> None:
    file.profile.refresh_from_db()
    _check_in_effect(file.profile)
    _pin_versions(file)


def _start_over(file: IntakeFile, run: Run, message: str) -> None:
    file.holds = {}
    file.save()
    lifecycle.reopen(run, Done(back_to=Split.name), message)


def discard(file: IntakeFile, actor: str) -> None:
    """A held file, or one that waits behind it."""
    if file.admission_sequence is None and stuck_behind(file.run):
        with lifecycle.stopped(file.run):
            if stuck_behind(file.run):
                lifecycle.abandon(file.run, Run.Status.CANCELLED, f"Discarded by {actor}.")
                return
    lifecycle.discard_held(file.run, actor)
