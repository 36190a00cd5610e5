"""Signals by which other apps learn that members have changed."""

from django.dispatch import Signal

# Sent with `file`, an IntakeFile that has stopped changing members, in the transaction that records this.
file_finished = Signal()
