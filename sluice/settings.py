"""Django's settings. What staff change while Sluice runs is in `engine.system_settings`."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured

from sluice import home

django_stubs_ext.monkeypatch()
env = environ.Env()

SLUICE_HOME = home.data_folder()
PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and examples/ inside this package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

SECRET_KEY: str = env.str("SECRET_KEY", "") or home.secret_key(SLUICE_HOME)
DEBUG = False
ALLOWED_HOSTS: list[str] = env.list("ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])

INSTALLED_APPS = [
    "sluice",
    "intake",
    "claims",
    "dedupe",
    "enrichment",
    "revenue",
    "engine",
    "sluice.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "django_ace",
    "django_q",
    "guardian",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "sluice.headers.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "sluice.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Serves each app's files where they are installed, with no collectstatic step.

TIME_ZONE: str = env.str("TIME_ZONE", "UTC")
try:
    ZoneInfo(TIME_ZONE)
except (LookupError, OSError, ValueError):
    raise ImproperlyConfigured(f'TIME_ZONE is "{TIME_ZONE}". Use a name such as America/Chicago.') from None
USE_I18N = False
USE_TZ = True

database: dict[str, Any]
if url := env.str("DATABASE_URL", ""):
    if not url.startswith(("postgres://", "postgresql://", "sqlite:///")):
        raise ImproperlyConfigured("DATABASE_URL must have a form such as postgres://user:password@host/sluice.")
    database = env.db_url("DATABASE_URL")
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": home.private_database(SLUICE_HOME)}
if database["ENGINE"] == "django.db.backends.sqlite3":
    # Large pages halve the cost of committing a batch. The size only takes effect in a new database.
    pragmas = "PRAGMA page_size=16384; PRAGMA journal_mode=WAL; PRAGMA cache_size=-8000"
    options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas}
else:
    # The time-outs are below the shortest lease, or a frozen node would block the others. With the default cost of a
    # page, which is that of a spinning disk, PostgreSQL reads a whole table to find one batch's members.
    parameters = "-c lock_timeout=20s -c idle_in_transaction_session_timeout=25s -c random_page_cost=1.1"
    options = {"options": parameters, "connect_timeout": 10}
database["OPTIONS"] = options | database.get("OPTIONS", {})
DATABASES = {"default": database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# docs/engine.md gives the reasons for these.
Q_CLUSTER = {
    "name": "sluice",
    "orm": "default",
    "queue_limit": 1,
    "bulk": 1,
    "save_limit": -1,
    "ack_failures": True,
    "catch_up": False,
    "timeout": 900,
    "retry": 3000,
    "poll": 0.05,
    "recycle": 0,
}

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "guardian.backends.ObjectPermissionBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
ANONYMOUS_USER_NAME = None
# Everyone arrives from loopback or a proxy, so locking out an address would lock out all staff.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
SILENCED_SYSTEM_CHECKS = ["axes.W006"]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "engine.failures.QuietFormatter", "fmt": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}
