"""An enrollment profile, and ways to load files by it."""

import io
from pathlib import Path

import pytest

from engine import system_settings
from engine.models import Company
from engine.nodes import work
from intake.models import GroupCustomer, IntakeFile
from intake.services.definitions.profiles import create_profile
from intake.services.definitions.versions import define
from intake.services.file_type import ENROLLMENT_FILES
from tests.builders import EXAMPLES


@pytest.fixture
def profile(company):
    texts = [(EXAMPLES / name).read_text() for name in ("schema.xml", "file.xml", "record.xml")]
    definition = define(company, "Members", "Enrollment", *texts, "tester").definition
    definition.refresh_from_db()
    group = GroupCustomer.objects.create(company=company, number="2012")
    return create_profile(group, "Enrollment", definition, "tester")


@pytest.fixture
def queue(profile):
    def queue(source, **options):
        name, data = (source.name, source.read_bytes()) if isinstance(source, Path) else ("roster", source)
        if data.startswith(b"ISA"):
            options.setdefault("profile", profile)
        return ENROLLMENT_FILES.submit(
            io.BytesIO(data), name, **{"actor": "tester", "companies": Company.objects.all(), **options}
        ).file

    return queue


@pytest.fixture
def load(queue):
    def load(source, **options):
        file = queue(source, **options)
        work.drain()
        return IntakeFile.objects.get(pk=file.pk)

    return load


@pytest.fixture
def batch_size(db):
    return lambda size: system_settings.change("IntakeBatchSize", str(size), "tester")
