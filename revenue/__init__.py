"""Revenue protection: importing meter readings, and finding the meters that under-report."""
