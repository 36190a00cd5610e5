"""Findings on the dashboard."""

from django.db.models import Q

from engine.admin.dashboard import Need, add_needs
from engine.admin.files.dashboard import search_by_name
from revenue.models import Finding, ImportFile

add_needs(lambda: [Need("New findings", "busy", Finding, Q(status=Finding.Status.NEW), "?status__exact=new")])
search_by_name("Imports", ImportFile)
