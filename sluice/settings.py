"""Django's settings. The settings that staff change while Sluice runs are in `engine.system_settings`."""

import os
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured

from sluice import home, proxy
from sluice.single_sign_on import setup

django_stubs_ext.monkeypatch()
env = environ.Env()

SLUICE_HOME = home.data_folder()
DROP_ROOT: str = env.str("SLUICE_DROP_ROOT", "")
PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and examples/ inside this package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

SECRET_KEY: str = env.str("SECRET_KEY", "") or home.secret_key(SLUICE_HOME)
DEBUG = False
ALLOWED_HOSTS: list[str] = env.list("ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
if SLUICE_URL := env.str("SLUICE_URL", ""):
    host, SLUICE_URL = proxy.host_and_origin(SLUICE_URL)
    ALLOWED_HOSTS.append(host)
    CSRF_TRUSTED_ORIGINS = [SLUICE_URL]
    CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = SLUICE_URL.removeprefix("https://")

APPS = ["intake", "claims", "dedupe", "enrichment", "revenue"]  # In the order of the admin's menu and of the demo.
INSTALLED_APPS = [
    "sluice",
    *APPS,
    "engine",
    "sluice.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "django_ace",
    "django_otp.plugins.otp_static",
    "django_otp.plugins.otp_totp",
    "django_q",
    "guardian",
]
MIDDLEWARE = [
    "sluice.probes.middleware",
    "sluice.api.middleware",
    "django.middleware.security.SecurityMiddleware",
    "sluice.headers.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "sluice.sign_in.sessions.middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "engine.admin.access.recording.middleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "sluice.urls"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # A saved format may have 1,000 codes, each with four fields.
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [] if ASSETS == PACKAGE else [ASSETS / "templates"],  # Found twice, a template would extend itself.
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
# The scripts of the HTTP interface's own page. As an installed app, ninja would be imported by every command.
STATICFILES_DIRS = [Path(ninja.origin).with_name("static")] if (ninja := find_spec("ninja")) and ninja.origin else []
WHITENOISE_USE_FINDERS = True  # Serves each app's files where they are installed, with no collectstatic step.

TIME_ZONE: str = env.str("TIME_ZONE", "UTC")
try:
    ZoneInfo(TIME_ZONE)
except (LookupError, OSError, ValueError):
    raise ImproperlyConfigured(f'TIME_ZONE is "{TIME_ZONE}". Use a name such as America/Chicago.') from None
USE_I18N = False
FORMAT_MODULE_PATH = "sluice.locale_formats"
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
    options = {"connect_timeout": 10}  # The other time-outs are in `engine.postgres`.
database["OPTIONS"] = options | database.get("OPTIONS", {})
DATABASES = {"default": database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# docs/architecture.md gives the reasons for these values.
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
SINGLE_SIGN_ON = setup.read(os.environ)
# Everyone arrives from loopback or a proxy, so locking out an address would lock out all staff.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
SESSION_COOKIE_AGE = 24 * 3600  # How long an unused session's row counts as live. IdleMinutes ends the sign-in sooner.
OTP_TOTP_ISSUER = "Sluice"
SILENCED_SYSTEM_CHECKS = ["axes.W006"]

EMAIL_URL: str = env.str("EMAIL_URL", "").strip()
if EMAIL_URL:
    try:
        vars().update(env.email_url_config(EMAIL_URL))
    except (ImproperlyConfigured, ValueError):
        raise ImproperlyConfigured("EMAIL_URL must have a form such as smtp+tls://user:password@host:587.") from None
DEFAULT_FROM_EMAIL: str = env.str("EMAIL_FROM", "") or "sluice@localhost"
try:
    EMAIL_TIMEOUT = int(env.str("EMAIL_TIMEOUT", "") or 10)
    if not 1 <= EMAIL_TIMEOUT <= 30:  # A whole exchange has to fit in the lease of a delivery.
        raise ValueError
except ValueError:
    raise ImproperlyConfigured("EMAIL_TIMEOUT must be a whole number of seconds from 1 to 30.") from None
METRICS_TOKEN = os.environ.get("METRICS_TOKEN", "").strip()  # To django-environ, a leading $ names another variable.

LOG_LEVEL: str = env.str("LOG_LEVEL", "").strip().upper() or "WARNING"
if LOG_LEVEL not in ("DEBUG", "INFO", "WARNING", "ERROR"):
    raise ImproperlyConfigured(f'LOG_LEVEL is "{LOG_LEVEL}". Use DEBUG, INFO, WARNING or ERROR.')
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "engine.failures.QuietFormatter", "fmt": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    # Below WARNING, libraries log addresses and bodies, which can hold members' data.
    "root": {"handlers": ["stderr"], "level": "ERROR" if LOG_LEVEL == "ERROR" else "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        **{app: {"level": LOG_LEVEL} for app in ("sluice", *APPS, "engine")},
    },
}
