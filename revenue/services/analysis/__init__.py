"""The subtasks that turn readings into findings: ETL, Baseline and Analyze."""
