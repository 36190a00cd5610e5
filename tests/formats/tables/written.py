"""Views of the tables that Sluice writes."""

import csv
import io
import re
import zipfile

from lxml import etree
from python_calamine import CalamineWorkbook

TYPES = ["csv", "xml", "xls", "xlsx"]


def read(file_type, data):
    if file_type == "csv":
        return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))
    if file_type == "xml":
        root = etree.fromstring(data)
        return [root.get("columns").split(), *([cell.text or "" for cell in row] for row in root)]
    return CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0, load_merged_cells=False).to_python()


def part(data, name):
    return etree.fromstring(zipfile.ZipFile(io.BytesIO(data)).read(f"xl/{name}.xml"))


def coloured(data):
    fills = [style.get("fillId") for style in part(data, "styles").find("{*}cellXfs")]
    return [cell.get("r") for cell in part(data, "worksheets/sheet1").iter("{*}c") if fills[int(cell.get("s"))] != "0"]


def drop_downs(data):
    """The choices, by the column's letter."""
    listed = (
        CalamineWorkbook.from_filelike(io.BytesIO(data))
        .get_sheet_by_name("Choices", load_merged_cells=False)
        .to_python()
    )
    found = {}
    for rule in part(data, "worksheets/sheet1").iter("{*}dataValidation"):
        first, last = map(int, re.findall("[0-9]+", rule[0].text))
        found[rule.get("sqref")[0]] = [value for (value,) in listed[first - 1 : last]]
    return found
