from django.contrib import admin


class Site(admin.AdminSite):
    site_header = site_title = "Sluice"
    site_url = None
