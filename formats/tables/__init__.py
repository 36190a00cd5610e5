"""Tables with named columns: delimited text, workbooks and flat XML."""
