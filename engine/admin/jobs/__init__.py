"""Jobs, schedules and decision tables in the admin."""
