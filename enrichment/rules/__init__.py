"""Events, configurations, mappings and JSONPath, as plain functions with no database."""
