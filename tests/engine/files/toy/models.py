"""A whole file type: lists of words, in which a word that is too long is rejected."""

from collections import Counter

from django.db import models

from engine.files import registry, storage
from engine.files.commands import FileCommand
from engine.files.file_types import FileType
from engine.files.options import Choice
from engine.models import ReceivedFile
from engine.runs import kinds


class WordList(ReceivedFile):
    longest = models.CharField(max_length=2)
    released_by = models.CharField(max_length=200, blank=True)

    class Meta:
        permissions = [("release_wordlist", "Can release or discard a held word list")]


class Count(kinds.Stage):
    name, label = "count", "Counting words"

    def compute(self, lease):
        file = lease.run.subject
        words = storage.open_stored(file.stored).read().split()
        if not (words or file.released_by):
            return kinds.Done(hold="The list is empty.")
        return kinds.Done(Counter("rejected" if len(word) > int(file.longest) else "accepted" for word in words))

    def store(self, lease, result):
        return result


class Counting(kinds.Kind):
    name, label, stages = "word list", "Word list", [Count()]


class WordLists(FileType):
    model, kind, outcomes = WordList, Counting(), ("accepted", "rejected")
    label, command, help = "Word lists", "toy", "Words with spaces between them."
    options = [
        Choice("longest", "Longest word", "In letters.", choices=[("3", "3"), ("9", "9")], default="9", in_folders=True)
    ]


WORD_LISTS = WordLists()
kinds.register(WORD_LISTS.kind)
registry.register("words", f"{__name__}.WORD_LISTS")


class Command(FileCommand):
    file_type = WORD_LISTS
