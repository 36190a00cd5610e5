"""Lists that leave Sluice: who was covered, what a previewed file would do, and who is near the age limit."""
