import logging
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from portal.project.logs import SecretHidingFormatter
from tests.conftest import run_keiji
from tests.helpers.servers import wait_for

DEPLOY = Path(__file__).parents[3] / "deploy"
PUBLIC = "https://keiji.example.com"
PROXIED = {"Host": "keiji.example.com", "X-Forwarded-Proto": "https"}
TOKEN = "sample-Token_0123456789abcdefghi"
SECRETS = {
    "SECRET_KEY": "{}" + "x" * 32,
    "SECRET_KEY_FALLBACK": "{}" + "x" * 32,
    "SIGNAGE_KEY": "{}",
    "PARTNER_API_KEYS": "sample-first,{}",
    "METRICS_KEYS": "{}",
    "STRIPE_SECRET_KEY": "sk_test_{}",
    "STRIPE_WEBHOOK_SECRETS": "whsec_{}",
    "SLACK_WEBHOOK_URL": "http://127.0.0.1:9/services/T0/B0/{}",
    "EMAIL_URL": "smtp+tls://me:{}@127.0.0.1:9",
    "DATABASE_URL": "postgres://me:{}@127.0.0.1:9/keiji",
    "MEDIA_STORAGE_URL": "s3://me:{}@bucket?endpoint_url=http://127.0.0.1:9",
}
LOG_THE_ARGUMENTS = """
import logging, sys, django
django.setup()
for text in sys.argv[1:]:
    logging.getLogger("gunicorn.error").error("Failed", exc_info=ValueError(text))
"""


def logged(*texts, env):
    env = env | {"DJANGO_SETTINGS_MODULE": "portal.project.settings"}
    command = [sys.executable, "-c", LOG_THE_ARGUMENTS, *texts]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    return re.findall(r"ValueError: (.*)", done.stderr)


def test_djangos_deployment_checks_find_nothing(bare_env):
    env = bare_env | {"BASE_URL": PUBLIC}

    done = run_keiji("check", "--deploy", "--fail-level", "WARNING", env=env)

    assert done.returncode == 0, done.stderr
    assert "no issues (1 silenced)" in done.stdout


def test_no_secret_setting_reaches_the_log(bare_env):
    values = {name: form.format(f"hush-{name}") for name, form in SECRETS.items()}

    lines = logged(*values.values(), env=bare_env | values)

    assert len(lines) == len(SECRETS)
    assert [line for line in lines if "hush" in line or "[hidden]" not in line] == []


def test_a_row_that_the_database_quotes_does_not_reach_the_log(bare_env):
    assert logged(
        f"DETAIL:  Failing row contains (7, {TOKEN}).",
        f"DETAIL:  Key (pay_token)=({TOKEN}) already exists.",
        "DETAIL:  Key (code)=(S1) already exists.",
        env=bare_env,
    ) == [
        "DETAIL:  Failing row contains [hidden]",
        "DETAIL:  Key (pay_token)=[hidden]",
        "DETAIL:  Key (code)=(S1) already exists.",
    ]


def test_a_quoted_row_is_hidden_past_a_line_break_and_no_further():
    text = f"DETAIL:  Failing row contains (7, first\nsecond, {TOKEN}).\nCONTEXT:  f(x)."

    line = SecretHidingFormatter(secrets=[]).format(logging.makeLogRecord({"msg": text}))

    assert line.endswith("DETAIL:  Failing row contains [hidden]\nCONTEXT:  f(x).")


@pytest.fixture
def web_unit(keiji_env, tmp_path):
    """The command in the systemd unit, on a free port. Gives a client and the log's path."""
    start = re.search(
        r"^ExecStart=\S+ (.*)", (DEPLOY / "keiji-web.service").read_text(), re.MULTILINE
    )
    log = tmp_path / "web.log"
    with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as errors:
        arguments = shlex.split(start[1].replace("127.0.0.1:8000", f"fd://{listener.fileno()}"))
        address = "http://{}:{}".format(*listener.getsockname())
        with (
            subprocess.Popen(
                [sys.executable, "-m", "gunicorn", *arguments],
                env=keiji_env | {"BASE_URL": PUBLIC},
                pass_fds=[listener.fileno()],
                stderr=errors,
            ) as process,
            httpx.Client(base_url=address, trust_env=False, timeout=60) as client,
        ):
            yield client, log
            client.close()
            process.terminate()
    assert process.returncode == 0


def test_the_web_unit_sends_people_to_https_and_logs_no_secret_address(web_unit):
    client, log = web_unit

    assert client.get("/admin/login/").headers["Location"] == f"{PUBLIC}/admin/login/"
    assert client.get("/health").status_code == 200
    assert client.get("/admin/login/", headers=PROXIED).status_code == 200

    for path in ("/screen/{}/playlist", "/billing/pay/{}/done", "/admin/password_reset/MQ/{}/"):
        assert client.delete(path.format(TOKEN), headers=PROXIED).is_client_error
        wait_for(lambda path=path: path.format("[hidden]") in log.read_text(), seconds=10)
    assert TOKEN not in log.read_text()
