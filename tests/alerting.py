"""Playing the minutes of the job that sends alerts."""

from datetime import timedelta

from django.db.models import F
from django.db.models.functions import Now

from engine.jobs import job_types
from engine.models import Alert, AlertRecipient, OpenTrouble


def add_operator(settings):
    settings.EMAIL_URL = "memorymail://"
    AlertRecipient.objects.create(address="ops@example.com", added_at=Now() - timedelta(days=1))


def look(after=0):
    """Run the job, `after` minutes since its last run."""
    passed = timedelta(minutes=after)
    # An alert's cause holds its trouble's start, which therefore stays as it is once the trouble has been alerted.
    OpenTrouble.objects.filter(lasting=False).update(since=F("since") - passed)
    OpenTrouble.objects.update(gone_at=F("gone_at") - passed)
    job_types.fire("SendAlerts")


def lasting():
    """What is alerted if nothing changes for a while."""
    for minutes in (0, 6, 6):
        look(minutes)
    return sorted(f"{alert}, {alert.about}" for alert in Alert.objects.all())
