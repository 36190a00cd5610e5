"""The list of one file's records. Django's own would show only those that have a row."""

from typing import Any

from django.contrib.admin.options import IncorrectLookupParameters
from django.core.paginator import InvalidPage
from django.http import HttpRequest

from engine.admin.files.file_filters import ByOneFile
from engine.admin.ledgers import CappedPaginator, Ledger, LedgerList
from intake.models import IntakeFile
from intake.services import records


class RecordList(LedgerList):
    def get_results(self, request: HttpRequest) -> None:
        if (file := self._only_file()) is None:
            super().get_results(request)
            return
        outcome: Any = self.params.get("outcome__exact") or self.params.get("outcome")
        numbers = records.numbers_of(file, outcome, CappedPaginator.cap)
        self.paginator = CappedPaginator(numbers, self.list_per_page)
        self.result_count = self.full_result_count = self.paginator.count = len(numbers)
        self.multi_page, self.can_show_all = len(numbers) > self.list_per_page, len(numbers) <= self.list_max_show_all
        self.show_full_result_count = self.show_admin_actions = False
        if self.multi_page and not (self.show_all and self.can_show_all):
            try:
                numbers = list(self.paginator.page(self.page_num))
            except InvalidPage:
                raise IncorrectLookupParameters from None
        self.result_list = records.numbered(file, numbers)
        assert isinstance(self.model_admin, Ledger)
        self.model_admin.prepare_rows(request, self.result_list)

    def _only_file(self) -> IntakeFile | None:
        """The chosen file, if the user may see it. The list of work left has no such filter."""
        for each in self.filter_specs:
            if isinstance(each, ByOneFile) and (chosen := each.value()) in dict(each.lookup_choices):
                return IntakeFile.objects.select_related("run").get(pk=str(chosen))
        return None
