"""How the apps above intake hear from it."""

from django.dispatch import Signal

# Sent with `file`, an IntakeFile that has stopped changing members, in the transaction that settles it.
file_finished = Signal()
