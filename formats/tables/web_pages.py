"""Files that reporting programs name .xls and that Excel opens, but that are no workbooks."""

import re

from formats.errors import FormatError

_PROLOG = re.compile(rb"(?:\s|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_ADVICE = "Open it in Excel or LibreOffice, choose Save As, and save it as an Excel workbook (.xlsx) or as CSV."
_WEB_PAGE = "a web page (HTML), not a workbook"
_OPENINGS = {
    rb"<!doctype\s+html|<html[\s>]|mime-version:.*text/html": _WEB_PAGE,
    rb"<(?:table|meta|head|body|style|link|title|div|span|form|center|font|h\d|p|br?)[\s/>].*<t[dh][\s>]": _WEB_PAGE,
    rb"<(?:\w+:)?workbook\s[^>]*urn:schemas-microsoft-com:office:spreadsheet": "an XML Spreadsheet 2003",
}


def refuse_web_page(head: bytes) -> None:
    """Raise FormatError, with advice, if a file that starts with this UTF-8 is one of them."""
    start = prolog.end() if (prolog := _PROLOG.match(head)) else 0
    for opening, kind in _OPENINGS.items():
        if re.match(opening, head[start:], re.DOTALL | re.IGNORECASE):
            raise FormatError(f"The file is {kind}, whatever its name says. {_ADVICE}")
