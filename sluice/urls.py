from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView

admin.autodiscover()

handler500 = "sluice.error_pages.server_error"
urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
]
