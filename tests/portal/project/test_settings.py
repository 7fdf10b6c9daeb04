import json
import os
import runpy
import stat
from unittest.mock import patch

import pytest
from django.core import signing

from portal.project import settings as settings_module
from portal.project.environment import BadSettingsError
from tests.conftest import run_keiji

PASSWORD = "sample-password"


@pytest.fixture
def load(tmp_path):
    """Run the real settings file under these variables."""

    def load(**variables):
        with patch.dict(os.environ, {"KEIJI_HOME": str(tmp_path)} | variables):
            return runpy.run_path(settings_module.__file__)

    return load


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("BASE_URL", "keiji.example.com"),
        ("BASE_URL", "https://keiji.example.com/office"),
        ("BASE_URL", f"https://me:{PASSWORD}@keiji.example.com"),
        ("BASE_URL", "http://127.0.0.1:99999"),
        ("BASE_URL", "http://[::1"),
        ("DATABASE_URL", "sqlite:///keiji.db"),
        ("DATABASE_URL", f"postgres://me:{PASSWORD}@127.0.0.1"),
        ("DATABASE_URL", f"postgres://me:{PASSWORD}@127.0.0.1:port/keiji"),
        ("DATABASE_URL", f"postgres://me:{PASSWORD}/x@127.0.0.1/keiji"),
        ("DATABASE_URL", f"postgres://me:{PASSWORD}@127.0.0.1/keiji?colour=red"),
        ("KEIJI_DEMO", "perhaps"),
        ("KEIJI_HOME", os.devnull + "/keiji"),
        ("MEDIA_STORAGE_URL", "ftp://127.0.0.1/media"),
        ("MEDIA_STORAGE_URL", f"s3://me:{PASSWORD}@bucket?colour=red"),
        ("OUTBOX_LEASE_SECONDS", "0"),
        ("OUTBOX_LEASE_SECONDS", "nan"),
        ("OUTBOX_RETRY_SECONDS", "10,soon"),
        ("OUTBOX_RETRY_SECONDS", "10,-1"),
        ("OUTBOX_RETRY_SECONDS", "inf"),
        ("PARTNER_API_KEYS", f"{PASSWORD} two"),
        ("SECRET_KEY", PASSWORD),
        ("SIGNAGE_KEY", "鍵"),
        ("SIGNAGE_URL", "127.0.0.1:9000"),
        ("SIGNAGE_URL", f"http://me:{PASSWORD}/x@127.0.0.1"),
        ("SIGNAGE_URL", f"http://127.0.0.1:{PASSWORD}"),
    ],
)
def test_a_bad_setting_is_named_and_its_secret_is_not(load, name, value):
    with pytest.raises(BadSettingsError) as refusal:
        load(**{name: value})

    assert refusal.value.problems[0].startswith(f"{name}: ")
    assert PASSWORD not in str(refusal.value)


def test_a_receiver_needs_its_key(load):
    with pytest.raises(BadSettingsError, match="SIGNAGE_KEY: must be set"):
        load(SIGNAGE_URL="http://127.0.0.1:9")


def test_an_empty_variable_counts_as_unset(load):
    assert load(DATABASE_URL=" ", BASE_URL="")["PRIVATE_DATABASE"]


def test_waits_of_zero_are_allowed(load):
    assert load(OUTBOX_RETRY_SECONDS="0, 0.5")["OUTBOX_RETRY_SECONDS"] == [0, 0.5]


@pytest.mark.parametrize(
    "url", ["postgres://me@%2Frun%2Fpg:5433/keiji", "postgresql://me@/keiji?host=/run/pg&port=5433"]
)
def test_a_database_on_a_socket_is_understood_in_both_forms(load, url):
    database = load(DATABASE_URL=url)["DATABASES"]["default"]

    assert (database["HOST"], int(database["PORT"]), database["NAME"]) == ("/run/pg", 5433, "keiji")


@pytest.mark.parametrize("password", [PASSWORD, "0012345678"])
def test_a_database_password_in_the_query_is_kept_out_of_the_options(load, password):
    settings = load(DATABASE_URL=f"postgres://me@127.0.0.1:9/keiji?password={password}")

    database = settings["DATABASES"]["default"]
    assert database["PASSWORD"] == password
    assert "password" not in database["OPTIONS"]
    assert password in settings["LOGGING"]["formatters"]["plain"]["secrets"]


def test_the_secret_key_is_generated_once_and_kept_private(load, tmp_path):
    assert load()["SECRET_KEY"] == load()["SECRET_KEY"]
    assert stat.S_IMODE((tmp_path / "secret_key").stat().st_mode) == 0o600


def test_an_https_address_makes_cookies_secure(load):
    settings = load(BASE_URL="https://Keiji.example.com/")

    assert settings["BASE_URL"] == "https://keiji.example.com"
    assert settings["SESSION_COOKIE_SECURE"]
    assert "keiji.example.com" in settings["ALLOWED_HOSTS"]


def test_what_the_previous_secret_key_signed_is_still_accepted(load, settings):
    settings.SECRET_KEY = old = "o" * 50
    signed = signing.dumps("kept")

    rotated = load(SECRET_KEY="n" * 50, SECRET_KEY_FALLBACK=old)
    settings.SECRET_KEY = rotated["SECRET_KEY"]
    settings.SECRET_KEY_FALLBACKS = rotated["SECRET_KEY_FALLBACKS"]

    assert signing.loads(signed) == "kept"


def test_an_env_file_saved_on_windows_is_read_beneath_the_environment(load, tmp_path):
    file = tmp_path / ".env"
    file.write_bytes(b'\xef\xbb\xbfPARTNER_API_KEYS="a,b"\r\n# note\r\nOUTBOX_LEASE_SECONDS=5\r\n')

    settings = load(KEIJI_ENV_FILE=str(file), OUTBOX_LEASE_SECONDS="700")

    assert settings["PARTNER_API_KEYS"] == ["a", "b"]
    assert settings["OUTBOX_LEASE_SECONDS"] == 700


@pytest.mark.parametrize("line", [f"DATABASE_URL = postgres://me:{PASSWORD}@127.0.0.1/x", PASSWORD])
def test_a_line_that_is_no_setting_is_refused_rather_than_skipped(load, tmp_path, line):
    file = tmp_path / ".env"
    file.write_text(f"# note\n\n{line}\n")

    with pytest.raises(BadSettingsError, match="line 3") as refusal:
        load(KEIJI_ENV_FILE=str(file))

    assert PASSWORD not in str(refusal.value)


def test_the_demo_sees_no_real_system(load, tmp_path):
    settings = load(
        KEIJI_DEMO="1",
        DATABASE_URL="postgres://127.0.0.1:9/real",
        SIGNAGE_URL="http://127.0.0.1:9",
        SIGNAGE_KEY="key",
    )

    assert settings["PRIVATE_DATABASE"]
    assert settings["SIGNAGE_URL"] == ""
    assert settings["KEIJI_HOME"] == tmp_path / "demo"


def test_a_command_names_every_bad_setting_at_once(bare_env):
    env = bare_env | {"BASE_URL": "nowhere", "OUTBOX_RETRY_SECONDS": "soon"}

    run = run_keiji("stop_database", "--json", env=env)

    assert run.returncode == 1
    base_url, retry = json.loads(run.stdout)["errors"]
    assert base_url.startswith("Bad setting: BASE_URL")
    assert retry.startswith("Bad setting: OUTBOX_RETRY_SECONDS")
    assert "Traceback" not in run.stderr


def test_a_database_that_does_not_answer_is_a_plain_error(bare_env, tmp_path):
    env = bare_env | {"DATABASE_URL": f"postgres:///keiji?host={tmp_path}"}

    run = run_keiji("migrate", env=env)

    assert run.returncode == 1
    assert run.stderr.startswith("The database in DATABASE_URL cannot be reached")
