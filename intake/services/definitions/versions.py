"""Making definitions, and their check-out and check-in. Whatever changes a definition holds its row's lock."""

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone

from engine.errors import Refused
from engine.models import Company
from engine.terminal import checked_name
from formats.xml.language import LONGEST_DEFINITION, Mistake
from intake.models import DefinitionType, DefinitionVersion, IntakeProfileDefinition
from intake.models.definitions import DefinitionEvent
from intake.rules.definitions import Texts, find_mistakes
from intake.rules.definitions.starter import STARTER

Action = DefinitionEvent.Action
TABS = {"schema": "IntakeProfileDefinition", "file": "File", "record": "Record"}
NO_TEXTS = Texts("", "", "")
LONGEST_COMMENT = 300


class Mistaken(Refused):
    def __init__(self, mistakes: dict[str, list[Mistake]]) -> None:
        self.mistakes = mistakes
        super().__init__(self.listed(TABS))

    def listed(self, sources: dict[str, str]) -> str:
        """A line for each mistake, which calls each text by its name in `sources`."""
        return "\n".join(
            f"{sources[text]}, line {line}: {message}"
            for text, found in self.mistakes.items()
            for line, message in found
        )


def texts_of(version: DefinitionVersion | None) -> Texts:
    return Texts(version.schema_xml, version.file_xml, version.record_xml) if version else NO_TEXTS


def draft_of(definition: IntakeProfileDefinition) -> Texts:
    return Texts(definition.draft_schema, definition.draft_file, definition.draft_record)


def version_number(definition: IntakeProfileDefinition) -> int:
    return definition.current.number if definition.current else 0


@transaction.atomic
def define(
    company: Company,
    name: str,
    type_code: str,
    schema_xml: str,
    file_xml: str | None,
    record_xml: str | None,
    actor: str,
) -> DefinitionVersion:
    """Check in these texts with no check-out. A text that is None is kept, and equal texts make no new version."""
    name, definition_type = _checked_name(name), _find_type(type_code)
    definition, created = IntakeProfileDefinition.objects.get_or_create(
        company=company, name__iexact=name, defaults={"name": name, "type": definition_type}
    )
    if created:
        _log(definition, Action.CREATE, actor)
    definition = _locked(definition)
    if definition.checked_out_by:
        raise Refused(f"{_holding(definition)} It must be checked in first, or the check-out undone or broken.")
    _relabel(definition, definition.name, definition_type, actor)
    kept = texts_of(definition.current)
    texts = Texts(
        schema_xml, kept.file if file_xml is None else file_xml, kept.record if record_xml is None else record_xml
    )
    return _add_version(definition, texts, "", actor)


def check_new(name: str, type_code: str, texts: Texts) -> None:
    """Refuse whatever `define` would of a first version."""
    _checked_name(name)
    _find_type(type_code)
    _check(texts, earlier_schemas=[])


@transaction.atomic
def create(company: Company, name: str, definition_type: DefinitionType, user: User) -> IntakeProfileDefinition:
    """A definition with no version yet, checked out to its creator."""
    definition = IntakeProfileDefinition(company=company, name=_checked_name(name), type=definition_type)
    _save_label(definition)
    _log(definition, Action.CREATE, user.get_username())
    check_out(definition, user)
    return _locked(definition)


@transaction.atomic
def relabel(definition: IntakeProfileDefinition, name: str, definition_type: DefinitionType, user: User) -> None:
    _relabel(_held(definition, user), _checked_name(name), definition_type, user.get_username())


@transaction.atomic
def check_out(definition: IntakeProfileDefinition, user: User) -> None:
    # Of two users at once, the second waits for the first's row lock and then matches nothing.
    free = IntakeProfileDefinition.objects.filter(pk=definition.pk, checked_out_by=None)
    won = free.update(checked_out_by=user, checked_out_at=timezone.now())
    definition = _held(definition, user)
    if won:
        _store_draft(definition, texts_of(definition.current) if definition.current else STARTER)
        _log(definition, Action.CHECK_OUT, user.get_username())


@transaction.atomic
def save_draft(definition: IntakeProfileDefinition, texts: Texts, seen: int, user: User) -> None:
    """Save a draft, which may have mistakes. `seen` is the number of the version that the texts were made from."""
    definition = _held(definition, user, seen)
    if any(len(text) > LONGEST_DEFINITION for text in texts):
        raise Refused(f"A tab has more than {LONGEST_DEFINITION:,} characters, which is the limit. Shorten it.")
    if texts != draft_of(definition):
        _store_draft(definition, texts)
        _log(definition, Action.SAVE_DRAFT, user.get_username())


@transaction.atomic
def check_in(
    definition: IntakeProfileDefinition, texts: Texts, seen: int, comment: str, user: User
) -> DefinitionVersion | None:
    """End the check-out with a new version, or with None if nothing differs from the current one."""
    definition = _held(definition, user, seen)
    if len(comment) > LONGEST_COMMENT:
        raise Refused(f"The comment has more than {LONGEST_COMMENT} characters, which is the limit. Shorten it.")
    before = definition.current
    version = _add_version(definition, texts, comment, user.get_username())
    _release(definition)
    if version != before:
        return version
    _log(definition, Action.CHECK_IN, user.get_username(), "Nothing had changed, so there is no new version.")
    return None


@transaction.atomic
def undo_check_out(definition: IntakeProfileDefinition, user: User) -> None:
    _release(_held(definition, user))
    _log(definition, Action.UNDO, user.get_username())


@transaction.atomic
def break_check_out(definition: IntakeProfileDefinition, holder: str, user: User) -> None:
    """End the check-out of the user named `holder`, but not that of anyone who has checked it out since."""
    if not user.is_superuser:
        raise Refused("Only an administrator can break a check-out.")
    definition = _locked(definition)
    if definition.checked_out_by is None or definition.checked_out_by.get_username() != holder:
        raise Refused(f"{definition} is no longer checked out by {holder}, so nothing was broken.")
    _release(definition)
    _log(definition, Action.BREAK, user.get_username(), f"It was checked out by {holder}.")


def _checked_name(name: str) -> str:
    return checked_name(name, "definition's name", 100)


def _find_type(code: str) -> DefinitionType:
    types = list(DefinitionType.objects.all())
    for each in types:
        if each.code.casefold() == code.strip().casefold():
            return each
    known = ", ".join(each.code for each in types) or "none"
    raise Refused(f'There is no definition type "{code}". The codes are: {known}. Staff can add one in the admin.')


def _locked(definition: IntakeProfileDefinition) -> IntakeProfileDefinition:
    """The definition as it is now, and as it stays until the transaction ends."""
    locked = IntakeProfileDefinition.objects.select_for_update(no_key=True).filter(pk=definition.pk).first()
    if locked is None:
        raise Refused(f"{definition} has been deleted.")
    return locked


def _held(definition: IntakeProfileDefinition, user: User, seen: int | None = None) -> IntakeProfileDefinition:
    definition = _locked(definition)
    if definition.checked_out_by is None:
        raise Refused(f"You do not have {definition} checked out, so nothing was changed.")
    if definition.checked_out_by != user:
        raise Refused(f"{_holding(definition)} Wait for the check-in, or ask an administrator to break the check-out.")
    if seen is not None and definition.current and seen != definition.current.number:
        raise Refused(
            f"After this text was opened, {definition.current.actor} checked in version {definition.current.number}, "
            "so nothing was saved. See the history for what changed. Saving again replaces it with this text."
        )
    return definition


def _holding(definition: IntakeProfileDefinition) -> str:
    since = timezone.localtime(definition.checked_out_at)
    return f"{definition} has been checked out by {definition.checked_out_by} since {since:%Y-%m-%d %H:%M %Z}."


def _check(texts: Texts, earlier_schemas: list[str]) -> None:
    if mistakes := find_mistakes(texts, earlier_schemas, timezone.localdate()):
        raise Mistaken(mistakes)


def _add_version(definition: IntakeProfileDefinition, texts: Texts, comment: str, actor: str) -> DefinitionVersion:
    texts = Texts(*(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n") for text in texts))
    current = definition.current
    if current and all(new.rstrip() == old.rstrip() for new, old in zip(texts, texts_of(current), strict=True)):
        return current
    _check(texts, list(definition.versions.order_by("number").values_list("schema_xml", flat=True)))
    version = definition.current = definition.versions.create(
        number=version_number(definition) + 1,
        schema_xml=texts.schema,
        file_xml=texts.file,
        record_xml=texts.record,
        comment=comment,
        actor=actor,
    )
    definition.save(update_fields=["current"])
    definition.events.create(action=Action.CHECK_IN, actor=actor, version=version)
    return version


def _relabel(definition: IntakeProfileDefinition, name: str, definition_type: DefinitionType, actor: str) -> None:
    before, after = f"{definition.name} ({definition.type})", f"{name} ({definition_type})"
    if after != before:
        definition.name, definition.type = name, definition_type
        _save_label(definition)
        _log(definition, Action.RELABEL, actor, f"From {before} to {after}.")


def _save_label(definition: IntakeProfileDefinition) -> None:
    try:
        definition.save()
    except IntegrityError as error:
        raise Refused(f'The company has a definition named "{definition}" already. Choose another name.') from error


def _store_draft(definition: IntakeProfileDefinition, texts: Texts) -> None:
    definition.draft_schema, definition.draft_file, definition.draft_record = texts
    definition.save()


def _release(definition: IntakeProfileDefinition) -> None:
    definition.checked_out_by = definition.checked_out_at = None
    _store_draft(definition, NO_TEXTS)


def _log(definition: IntakeProfileDefinition, action: Action, actor: str, note: str = "") -> None:
    definition.events.create(action=action, actor=actor, note=note)
