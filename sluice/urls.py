from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView

from engine.admin.files.file_pages import add_missing_pages

admin.autodiscover()
add_missing_pages()

handler500 = "sluice.error_pages.server_error"
urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
]
