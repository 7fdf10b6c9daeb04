"""What the settings come to under a given environment."""

import os
import runpy
import tempfile
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from django.utils.module_loading import import_string

# A value for each variable, unlike its default. Nothing connects to these addresses.
SAMPLES = {
    "ALLOW_SELF_APPROVAL": "1",
    "BASE_URL": "https://keiji.example.com",
    "DATABASE_URL": "postgres://sample@127.0.0.1:9/sample",
    "EMAIL_URL": "smtp://127.0.0.1:9",
    "KEIJI_DEMO": "1",
    "KEIJI_ENV_FILE": "{folder}/english.env",
    "KEIJI_HOME": "{folder}/another",
    "KEIJI_LANGUAGE": "en",
    "MEDIA_STORAGE_URL": "s3://sample/media?endpoint_url=http://127.0.0.1:9",
    "METRICS_KEYS": "sample-1,sample-2",
    "OUTBOX_LEASE_SECONDS": "7",
    "OUTBOX_RETRY_SECONDS": "1,2",
    "PARTNER_API_KEYS": "sample-1,sample-2",
    "SECRET_KEY": "sample-" * 8,
    "SECRET_KEY_FALLBACK": "former-" * 8,
    "SIGNAGE_KEY": "sample-2",
    "SIGNAGE_URL": "http://127.0.0.1:9",
    "SLACK_WEBHOOK_URL": "http://127.0.0.1:9/sample",
    "STRIPE_API_BASE": "http://127.0.0.1:9",
    "STRIPE_SECRET_KEY": "sk_test_sample",
    "STRIPE_WEBHOOK_SECRETS": "whsec_1,whsec_2",
}


def settings_changed_by(variable, value):
    """The settings that differ once the variable is set, with their new values."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "english.env").write_text("KEIJI_LANGUAGE=en")
        plain = {
            "KEIJI_HOME": folder,
            "KEIJI_ENV_FILE": os.devnull,
            "SECRET_KEY": "unused-" * 8,
            "SIGNAGE_KEY": "sample-1",  # SIGNAGE_URL is refused without it.
        }
        before = _settings(plain)
        after = _settings(plain | {variable: value.format(folder=folder)})
    del after["LOGGING"]  # It only echoes the others, as secrets to hide.
    return {
        name: list(now) if isinstance(now, tuple) else now  # As JSON keeps it.
        for name, now in after.items()
        if before.get(name) != now
    }


def _settings(environment):
    with patch.dict(os.environ, environment, clear=True):
        found = runpy.run_path(import_module("portal.project.settings").__file__)
    return {name: value for name, value in found.items() if name.isupper() and name[0] != "_"}


def imports(path):
    """Whether Django can load this dotted path, as an object or as a module."""
    for load in (import_string, import_module):
        try:
            load(path)
        except ImportError:
            continue
        return True
    return False
