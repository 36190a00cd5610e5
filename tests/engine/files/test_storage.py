import hashlib
import io
import random
from datetime import timedelta

import pytest
from django.db.models.functions import Now

from engine.errors import Refused
from engine.files import storage
from engine.models import FileChunk, StoredFile

DATA = random.Random(1).randbytes(storage.CHUNK_SIZE * 2 + 5)
pytestmark = pytest.mark.django_db


def store(data=DATA):
    return storage.store(io.BytesIO(data), len(DATA))


def test_a_file_comes_back_whole_or_from_any_place():
    file = store()
    stream = storage.open_stored(file)
    assert (stream.read(), file.sha256) == (DATA, hashlib.sha256(DATA).hexdigest())
    stream.seek(storage.CHUNK_SIZE - 3)
    assert stream.read(9) == DATA[storage.CHUNK_SIZE - 3 :][:9]


def test_text_is_kept_compressed_beside_bytes_that_cannot_be():
    data = b"900000001,HLT\n" * 20_000 + DATA[: storage.CHUNK_SIZE - 20_000]
    assert storage.open_stored(store(data)).read() == data
    assert len(FileChunk.objects.get(number=0).data) < 1000


def test_the_same_bytes_are_kept_once():
    assert store() == store() != store(DATA[::-1])


def test_a_file_past_the_limit_is_refused_unread():
    with pytest.raises(Refused, match="limit"):
        store(DATA + b"!")
    assert not StoredFile.objects.exists()


def test_a_half_stored_file_is_not_found_and_is_cleared_away_later(at):
    def die(lease):
        raise KeyboardInterrupt

    with at("chunks stored", die), pytest.raises(KeyboardInterrupt):
        store()
    whole = store()
    storage.remove_abandoned()
    assert StoredFile.objects.count() == 2
    StoredFile.objects.update(stored_at=Now() - timedelta(days=2))
    storage.remove_abandoned()
    assert set(FileChunk.objects.values_list("file", flat=True)) == {whole.pk}


def test_a_file_that_grows_while_it_is_read_is_refused():
    class Growing(io.BytesIO):
        def seek(self, offset, whence=0):
            return super().seek(offset, whence) - (whence == io.SEEK_END)

    with pytest.raises(Refused, match="changed while"):
        storage.store(Growing(DATA), len(DATA))
    assert not StoredFile.objects.exists()
