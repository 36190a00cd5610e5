"""Reading meter files: their columns, formats and values, and the exports that would be misread."""
