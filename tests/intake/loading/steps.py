"""What staff do to a file or a profile between loads."""

from engine.nodes import work
from intake.models import IntakeFile
from intake.services.definitions.profiles import edit_schema
from intake.services.loads import release


def released(file):
    release(IntakeFile.objects.get(pk=file.pk), "tester")
    work.drain()
    return IntakeFile.objects.get(pk=file.pk)


def edit(profile, old, new):
    profile.refresh_from_db()
    assert old in profile.current.schema_xml
    edit_schema(profile, profile.current.schema_xml.replace(old, new, 1), profile.current.number, "tester", "")
