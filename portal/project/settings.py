"""Django's settings. What an operator may set is described in docs/reference/settings.md."""

import os
import secrets
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from platformdirs import user_data_path

from portal.project import environment as parse
from portal.project import receive_only
from portal.project.home import keep_first, last_address
from portal.project.logs import SecretHidingFormatter
from portal.project.postgres import cluster
from portal.project.released.table import TEMPLATE_LIBRARIES

django_stubs_ext.monkeypatch()

_here = Path(__file__).resolve().parent
_checkout = _here.parents[1]
_in_wheel = (_here / "templates").is_dir()

parse.load_env_file(Path(), *([] if _in_wheel else [_checkout]))
_env = parse.Environment(os.environ)

# Keiji's own

KEIJI_HOME = parse.usable_home(_env.read("KEIJI_HOME", parse.folder, user_data_path("keiji")))
DEMO = _env.read("KEIJI_DEMO", parse.flag, False)
if DEMO:
    # The demo has a home of its own, and sees no setting that could lead to a real system.
    KEIJI_HOME = parse.usable_home(KEIJI_HOME / "demo")
    _env.keep_only(
        "KEIJI_LANGUAGE",
        "METRICS_KEYS",
        "PARTNER_API_KEYS",
        "OUTBOX_RETRY_SECONDS",
        "OUTBOX_LEASE_SECONDS",
    )

# For a team of one, as the demo's single login is.
ALLOW_SELF_APPROVAL = _env.read("ALLOW_SELF_APPROVAL", parse.flag, DEMO)

_public_url = _env.read("BASE_URL", parse.origin, "")
BASE_URL = _public_url or last_address(KEIJI_HOME)
BASE_URL_IS_SET = bool(_public_url)

SIGNAGE_URL = _env.read("SIGNAGE_URL", parse.web_address, "")
SIGNAGE_KEY = _env.read("SIGNAGE_KEY", parse.api_key, "")
if SIGNAGE_URL and not _env.read("SIGNAGE_KEY", str, ""):
    _env.problems.append("SIGNAGE_KEY: must be set when SIGNAGE_URL is")
SIGNAGE_PROTOCOL = _env.read("SIGNAGE_PROTOCOL", parse.signage_protocol, "keiji")
if SIGNAGE_PROTOCOL == "kimiterrace":
    if not _env.read("SIGNAGE_URL", str, ""):
        _env.problems.append("SIGNAGE_URL: must be set when SIGNAGE_PROTOCOL is kimiterrace")
    if not _public_url.startswith("https://"):
        _env.problems.append(
            "BASE_URL: must be a public https address when SIGNAGE_PROTOCOL is kimiterrace, "
            "since that platform fetches files over https only"
        )
PARTNER_API_KEYS: list[str] = _env.read("PARTNER_API_KEYS", parse.api_keys, [])
PARTNER_ASSET_ORIGINS: list[str] = _env.read("PARTNER_ASSET_ORIGINS", parse.https_origins, [])
RECEIVE_ONLY = _env.read("RECEIVE_ONLY", parse.flag, False)
if RECEIVE_ONLY and SIGNAGE_URL:
    _env.problems.append("RECEIVE_ONLY: cannot be set when SIGNAGE_URL is")

# Ten waits, which add up to just under three days.
OUTBOX_RETRY_SECONDS: list[float] = _env.read(
    "OUTBOX_RETRY_SECONDS",
    parse.schedule,
    [10.0, 60.0, 300.0, 1800.0, 3600.0, 10800.0, 21600.0, 43200.0, 86400.0, 86400.0],
)
OUTBOX_LEASE_SECONDS = _env.read("OUTBOX_LEASE_SECONDS", parse.positive_seconds, 120.0)
OUTBOX_HANDLERS = [
    "delivery.publishing.kimiterrace.handler.for_the_protocol",
    "delivery.publishing.kimiterrace.timers.MidnightHandler",
    "delivery.publishing.kimiterrace.timers.FollowUpHandler",
    "delivery.mail.sending.PlainMailHandler",
    "delivery.mail.password_reset.ResetMailHandler",
    "delivery.mail.links.NewLinkHandler",
    "delivery.schools.asking.ConsentMailHandler",
    "delivery.advertisers.mail.RequestMailHandler",
    "delivery.advertisers.mail.VerdictMailHandler",
    "delivery.reconciliation.digests.DigestHandler",
    "delivery.operations.alert_handlers.AlertMailHandler",
    "delivery.operations.alert_handlers.SlackHandler",
    "billing.mail.handlers.PdfHandler",
    "billing.mail.handlers.DocumentMailHandler",
    "billing.mail.handlers.ReminderHandler",
    "billing.mail.handlers.NoticeHandler",
    "billing.quotes.mail.QuoteMailHandler",
    "billing.plays.reports.everyone.ReadingHandler",
    "billing.plays.reports.mail.ReportMailHandler",
    "billing.plays.term_reports.mail.TermReportHandler",
    "billing.stripe.events.EventHandler",
    "billing.stripe.refunds.RefundHandler",
    "billing.stripe.closing.CloseHandler",
]

RECONCILERS: list[str] = [
    "delivery.reconciliation.ads.reconciler.AdReconciler",
    "billing.reconciliation.reconciler.PaymentReconciler",
    "billing.plays.underdelivery.reconciler.PlayReconciler",
    "delivery.reconciliation.received.ReceivedReconciler",
]

DAILY_STEPS = {
    "end_expired": "delivery.operations.daily_steps.end_expired",
    "close_schools": "delivery.operations.daily_steps.close_schools",
    "expire_holds": "delivery.operations.daily_steps.expire_holds",
    "swap_creatives": "delivery.operations.daily_steps.swap_creatives",
    "ask_schools": "delivery.operations.daily_steps.ask_schools",
    "publish_fees": "delivery.operations.daily_steps.publish_fees",
    "deliver": "delivery.operations.daily_steps.deliver",
    "reconcile_ads": "delivery.operations.daily_steps.reconcile_ads",
    "send_again": "delivery.operations.daily_steps.send_again",
    "reconcile_payments": "billing.operations.reconcile_payments",
    "reconcile_plays": "billing.operations.reconcile_plays",
    "reconcile_received": "delivery.operations.receiving.reconcile_received",
    "ask_outside": "delivery.operations.daily_steps.ask_outside",
    "reminders": "billing.operations.remind",
    "digests": "delivery.operations.daily_steps.digests",
    "clear_uploads": "delivery.operations.daily_steps.clear_uploads",
    "measure_creatives": "delivery.operations.daily_steps.measure_creatives",
    "prune": "delivery.operations.daily_steps.prune",
}
# What Keiji needs from another system, or from a school. The worker asks every ten minutes.
OUTSIDE_QUESTIONS = [
    "delivery.publishing.standing.note_plays",
    "delivery.schools.screens.note_screens",
    "delivery.schools.asking.ask_schools_meanwhile",
    "billing.stripe.undelivered.note_undelivered_events",
]
BACKUP_LATE_AFTER_HOURS = _env.read("BACKUP_LATE_AFTER_HOURS", parse.hours, 26)
STATUS_CHECKS = [
    "delivery.operations.status_checks.ads_still_shown",
    "delivery.operations.status_checks.worker_silent_seconds",
    "delivery.operations.status_checks.paused_destinations",
    "delivery.operations.status_checks.dead_items",
    "delivery.operations.status_checks.oldest_due_seconds",
    "delivery.operations.status_checks.waiting_for_settings",
    "delivery.operations.status_checks.waiting_bookings",
    "delivery.operations.status_checks.silent_screens",
    "delivery.operations.status_checks.old_browsers",
    "delivery.operations.status_checks.open_findings",
    "delivery.operations.status_checks.failed_reconciliations",
    "delivery.operations.status_checks.daily_age_seconds",
    "delivery.operations.status_checks.failed_daily_steps",
    "delivery.operations.status_checks.nobody_to_alert",
    "delivery.operations.status_checks.undelivered_alerts",
    "delivery.operations.host_checks.disk_free_megabytes",
    "delivery.operations.host_checks.read_only_database",
    "delivery.operations.host_checks.backup_age_seconds",
    "delivery.operations.host_checks.unreadable_seeds",
    "delivery.operations.host_checks.failed_uploads",
    "delivery.operations.host_checks.unreadable_files",
    "delivery.operations.host_checks.unexpected_errors",
    "delivery.operations.host_checks.rejected_counts",
    "billing.operations.refused_checkouts",
    "billing.operations.undelivered_stripe_events",
    "billing.operations.unanswered_disputes",
    "billing.operations.failed_refunds",
    "billing.operations.unfunded_refunds",
    "billing.operations.unallocated_payments",
    "billing.operations.overdue_invoices",
]
BOOKING_STANDING = "delivery.publishing.standing.with_standing"
CONNECT_SCHOOLS = "delivery.publishing.connect.connect_schools"
SCHOOL_IS_REFUSED = "delivery.publishing.connect.refused_as_unknown"
CREATIVES_REVIEWED = "delivery.advertisers.mail.tell_verdicts"
RECEIVED_CHANGED = "delivery.reconciliation.received.follow"
HOME_PARTS = [
    "delivery.operations.status_checks.home_tasks",
    "portal.console.sales.tasks",
    "billing.home.tasks",
    "billing.home.starts",
    "portal.console.sales.charts",
    "billing.home.charts",
    "portal.console.sales.figures",
    "billing.home.figures",
    "portal.console.sales.first_steps",
    "billing.home.first_steps",
    "portal.console.sales.steps_after_a_sale",
]
if RECEIVE_ONLY:
    DAILY_STEPS = {name: DAILY_STEPS[name] for name in receive_only.DAILY_STEPS}
    OUTSIDE_QUESTIONS = []
    STATUS_CHECKS = receive_only.checks_among(STATUS_CHECKS)
    HOME_PARTS = receive_only.HOME_PARTS
METRICS_KEYS: list[str] = _env.read("METRICS_KEYS", parse.api_keys, [])
SLACK_WEBHOOK_URL = _env.read("SLACK_WEBHOOK_URL", parse.web_address, "")

MAIL_SERVER: dict[str, Any] = _env.read("EMAIL_URL", parse.mail_server, {})
MAIL_SENDER = "billing.mail.queueing.issuer_as_sender"
DEMO_MAIL_FOLDER = KEIJI_HOME / "mail"

STRIPE_SECRET_KEY = _env.read("STRIPE_SECRET_KEY", parse.stripe_key, "")
STRIPE_WEBHOOK_SECRETS: list[str] = _env.read("STRIPE_WEBHOOK_SECRETS", parse.api_keys, [])
STRIPE_API_BASE = _env.read("STRIPE_API_BASE", parse.web_address, "https://api.stripe.com")

# Applications

INSTALLED_APPS = [
    "portal",
    "delivery",
    "delivery.receiver",
    "billing",
    "portal.project.apps.LockoutConfig",
    "django_otp",
    "django_otp.plugins.otp_static",
    "django_otp.plugins.otp_totp",
    "pghistory",
    "pgtrigger",
    "portal.project.apps.ConsoleConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "portal.console.site.ChosenLanguageMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "portal.db.holders.label_locks",
    "portal.console.sent_twice.save_once",
    "pghistory.middleware.HistoryMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "portal.project.urls"
WSGI_APPLICATION = "portal.project.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [(_here if _in_wheel else _checkout) / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "libraries": TEMPLATE_LIBRARIES,
        },
    },
]

LANGUAGES = [("ja", "日本語"), ("en", "English")]
LANGUAGE_CODE = _env.read("KEIJI_LANGUAGE", parse.language, "ja")
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
# Here, the catalogue also outranks Django's own.
LOCALE_PATHS = [_here.parent / "locale"]
FORMAT_MODULE_PATH = "portal.formats"
TIME_ZONE = "Asia/Tokyo"

# Database

_database: dict[str, Any] = _env.read("DATABASE_URL", parse.database, {})
PRIVATE_DATABASE = not _database
if PRIVATE_DATABASE:
    _database = {
        "ENGINE": "portal.project.postgres",
        "HOST": str(cluster.cluster_at(KEIJI_HOME).socket_folder),
        "PORT": cluster.PORT,
        "NAME": cluster.NAME,
        "USER": cluster.NAME,
    }
DATABASES = {"default": {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True} | _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
PGTRIGGER_INSTALL_ON_MIGRATE = False

# Files

MEDIA_ROOT = KEIJI_HOME / "media"
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
_media_storage: dict[str, Any] = _env.read(
    "MEDIA_STORAGE_URL",
    parse.media_storage,
    {"BACKEND": "django.core.files.storage.FileSystemStorage"},
)
STORAGES = {
    "default": _media_storage,
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Serves each app's files in place, with no collectstatic.

# Security

SECRET_KEY = _env.read("SECRET_KEY", parse.secret_key, "") or keep_first(
    KEIJI_HOME / "secret_key", secrets.token_urlsafe(48)
)
_previous_key = _env.read("SECRET_KEY_FALLBACK", parse.secret_key, "")
SECRET_KEY_FALLBACKS = [_previous_key] if _previous_key else []
AUTH_USER_MODEL = "portal.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
PASSWORD_RESET_TIMEOUT = 3600

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# By name alone: behind a proxy or an office's router, everybody has the same address.
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS = ["axes.W006"]  # It asks for the address.
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "portal.access.sign_in.locked_out"
AXES_SENSITIVE_PARAMETERS = ["code"]
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
OTP_TOTP_ISSUER = "Keiji"
# The lockout limits guesses. A second limit would refuse a right code without saying why.
OTP_TOTP_THROTTLE_FACTOR = OTP_STATIC_THROTTLE_FACTOR = 0

_host = urlsplit(BASE_URL).hostname or ""
ALLOWED_HOSTS = [f"[{_host}]" if ":" in _host else _host, "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [BASE_URL]
if BASE_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(BASE_URL).netloc
    # Programs may call a host directly, and a redirect cannot protect a key already sent.
    SECURE_REDIRECT_EXEMPT = [r"^(health|metrics|media/|api/partner/|billing/stripe/webhook)"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
if DEMO:
    # Cookies ignore ports: without this, a demo would sign you out of a real server beside it.
    SESSION_COOKIE_NAME = "demo_sessionid"
    OUTSIDE_QUESTIONS = [*OUTSIDE_QUESTIONS, "delivery.demo.schools.keep_playing"]

_secrets = [
    SECRET_KEY,
    *SECRET_KEY_FALLBACKS,
    SIGNAGE_KEY,
    *PARTNER_API_KEYS,
    *METRICS_KEYS,
    STRIPE_SECRET_KEY,
    *STRIPE_WEBHOOK_SECRETS,
    SLACK_WEBHOOK_URL.rpartition("/")[2],
    MAIL_SERVER.get("password"),
    _database.get("PASSWORD"),
    _media_storage.get("OPTIONS", {}).get("secret_key"),
]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": SecretHidingFormatter, "secrets": _secrets}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # Its own handler would print the address of a request that failed.
        "gunicorn.error": {"handlers": ["stderr"], "propagate": False},
    },
}

_env.check()
