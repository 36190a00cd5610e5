"""Defining a namespace, and changing one."""

from typing import NamedTuple

from django.db import IntegrityError, transaction

from dedupe.models import Namespace, NamespaceVersion
from dedupe.rules.namespaces import read_namespace
from dedupe.services import history
from dedupe.services.rekeying import REKEYING
from engine.errors import Refused
from engine.models import Company, Run
from engine.runs import guards, lifecycle


class SensitiveFields(NamedTuple):
    fields: set[str]  # Case-folded, since a later version may spell a field otherwise.
    names: bool  # Whether an itemId is sensitive, so that items' names must be masked too.


def sensitive_fields_of(namespace: Namespace) -> SensitiveFields:
    """The fields that any version of the namespace marks as sensitive."""
    versions = [read_namespace(xml) for xml in namespace.versions.values_list("xml", flat=True)]
    fields = {name.casefold() for rules in versions for name, field in rules.fields.items() if field.sensitive}
    return SensitiveFields(fields, any(rules.item_id.casefold() in fields for rules in versions))


@transaction.atomic
def define(
    company: Company, xml: str, actor: str, namespace: Namespace | None = None, seen: int | None = None
) -> NamespaceVersion:
    """Create a namespace, or save a new version, and start re-keying if its keys change.

    `seen` is the number of the latest version when the editing began. The same XML again makes no new version.
    """
    rules = read_namespace(xml)
    namespace = _locked(company, rules.name, namespace)
    latest = namespace.versions.order_by("number").last()
    if latest and seen is not None and seen != latest.number:
        raise Refused(f"{latest.actor} has saved version {latest.number} meanwhile. Compare it with yours first.")
    if latest and latest.rekeying and latest.rekeying.status in Run.OPEN:
        if latest.xml == xml:
            return latest
        raise Refused(f"{namespace} is being re-keyed by run {latest.rekeying.pk}. Wait for it, or cancel it.")
    current = namespace.current
    if current and current.xml == xml:
        return current

    same_keys = current and read_namespace(current.xml).keying == rules.keying
    generation = current.generation if current and same_keys else guards.reserve("dedupe generations", 1)
    number = latest.number + 1 if latest else 1
    version = NamespaceVersion(namespace=namespace, number=number, xml=xml, generation=generation, actor=actor)
    key = history.namespace_key(namespace.pk)
    if same_keys or not (namespace.units.exists() or Run.objects.filter(status__in=Run.OPEN, key=key).exists()):
        version.save()
        Namespace.objects.filter(pk=namespace.pk).update(current=version)
    else:
        title = f"New keys for {namespace}"
        with lifecycle.starting(REKEYING, company, namespace, title, actor, key) as version.rekeying:
            version.save()
    return version


def _locked(company: Company, name: str, edited: Namespace | None) -> Namespace:
    if edited and edited.name.casefold() != name.casefold():
        raise Refused(f'A namespace cannot be renamed, since messages name it. Its name is "{edited.name}".')
    try:
        namespace, _ = Namespace.objects.get_or_create(name__iexact=name, defaults={"name": name, "company": company})
    except IntegrityError:
        raise Refused(f"Someone else has just defined {name}.") from None
    if namespace.company_id != company.pk:
        raise Refused(f"Another company has a namespace {name}. Choose another name.")
    if namespace.built_in:
        raise Refused(f"{namespace} is built in, and cannot be changed.")
    history.reserve_places(namespace.pk, 0)
    namespace.refresh_from_db()
    return namespace
