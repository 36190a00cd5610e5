"""The job fires on one node, and folders may be on another's disk. So each node that has a root polls when it has."""

from engine.files.drops import folders
from engine.files.drops.polling import poll
from engine.models import Job
from engine.nodes.shifts import Flag
from engine.nodes.supervisor import riding_out_outages

LOOK_SECONDS = 2


def follow(over: Flag) -> None:
    job, seen = Job.objects.filter(name=folders.JOB.name, enabled=True).values_list("last_run_at", flat=True), None
    while not over.is_set():
        with riding_out_outages():
            if (fired := job.first()) and fired != seen:
                poll()
                seen = fired
        over.wait(LOOK_SECONDS)
