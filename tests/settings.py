"""The real settings, cut off from the developer's environment, in a home that lasts one run."""

import os
import tempfile
from importlib import import_module
from pathlib import Path

OUTSIDE_SETTINGS = (
    "BASE_URL",
    "DATABASE_URL",
    "EMAIL_URL",
    "KEIJI_DEMO",
    "MEDIA_STORAGE_URL",
    "METRICS_KEYS",
    "OUTBOX_",
    "PARTNER_",
    "RECEIVE_ONLY",
    "SECRET_KEY",
    "SIGNAGE_",
    "SLACK_",
    "STRIPE_",
)
for _name in [name for name in os.environ if name.startswith(OUTSIDE_SETTINGS)]:
    del os.environ[_name]

# The first process makes the home; parallel workers inherit it and share its server.
OWNS_TEST_HOME = "KEIJI_TEST_HOME" not in os.environ
if OWNS_TEST_HOME:
    os.environ["KEIJI_TEST_HOME"] = tempfile.mkdtemp(prefix="keiji-tests-")
    Path(os.environ["KEIJI_TEST_HOME"]).chmod(0o711)
os.environ["KEIJI_HOME"] = os.environ["KEIJI_TEST_HOME"]
os.environ["KEIJI_ENV_FILE"] = os.devnull
os.environ["KEIJI_LANGUAGE"] = "en"  # Real processes inherit it.

_real = vars(import_module("portal.project.settings"))
globals().update({name: value for name, value in _real.items() if name.isupper()})

STRIPE_API_BASE = "http://127.0.0.1:9"  # No test can reach Stripe by forgetting the stand-in.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Spares each test client a scan of the static files.
