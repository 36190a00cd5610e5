"""The reader of spreadsheets: CSV, TSV, XLSX and XLS."""
