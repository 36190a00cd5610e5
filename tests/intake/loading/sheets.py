"""Rows as the bytes of a spreadsheet."""

import csv
import io
from datetime import date

import xlsxwriter
import xlwt


def as_csv(rows, separator=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def workbook(kind, rows, **options):
    """A cell may be a pair of a value and its number format. `rows` may be a mapping from their places."""
    out = io.BytesIO()
    book = xlwt.Workbook() if kind == "xls" else xlsxwriter.Workbook(out, options)
    add = book.add_sheet if kind == "xls" else book.add_worksheet
    add("Read me").write(0, 0, "SSN")
    sheet = add("Staff")
    for place, cells in rows.items() if isinstance(rows, dict) else enumerate(rows):
        for column, cell in enumerate(cells):
            value, code = cell if isinstance(cell, tuple) else (cell, "m/d/yy" if isinstance(cell, date) else "General")
            style = xlwt.easyxf(num_format_str=code) if kind == "xls" else book.add_format({"num_format": code})
            sheet.write(place, column, value, style)
    book.save(out) if kind == "xls" else book.close()
    return out.getvalue()
