"""The filter by file and the search by number, which the lists of claims and of N837 rows share."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest

from claims.models import N837, ClaimFile
from engine.admin.access.scoping import choices_for
from engine.admin.files.file_filters import ByFile
from engine.admin.typed import whole_number


class FileFilter(ByFile):
    def files(self, request: HttpRequest) -> QuerySet[ClaimFile]:
        return choices_for(request, ClaimFile).filter(Exists(N837.objects.filter(file=OuterRef("pk"))))


def numbered(term: str) -> Q:
    return Q(pk__in=[]) if (number := whole_number(term)) is None else Q(number=number)
