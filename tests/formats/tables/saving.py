"""Tables as a spreadsheet program saves them."""

import io

import xlsxwriter


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if callable(rows):
                rows(sheet)
                continue
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return stream.getvalue()
