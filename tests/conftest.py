import os
import shutil
import subprocess
import sys
from urllib.parse import quote

import pytest
from django.conf import settings as django_settings
from django.db import connection
from django.utils import translation

from portal.project.postgres.cluster import NAME, PORT, cluster_at

pytest_plugins = [
    "tests.helpers.template_database",
    "tests.helpers.quick_flush",  # After it, since it adds to its `django_db_setup`.
    "tests.helpers.april",
    "tests.helpers.browser",
    "tests.helpers.outside_calls",
    "tests.helpers.roles",
    "tests.helpers.partner",
    "tests.helpers.kimiterrace",
    "tests.helpers.smtp",
    "tests.helpers.slack",
    "tests.helpers.stripe_stand_in",
]

KEIJI = [sys.executable, "-m", "portal.project"]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the slow kinds of test.")


def pytest_collection_modifyitems(config, items):
    """The slow ones use a browser, a real process or real commits, or are marked."""
    # The marked ones take a minute or more. Begun last, one would leave the other cores idle.
    items.sort(key=lambda item: not item.get_closest_marker("slow"))
    if config.getoption("quick"):
        slow = {item for item in items if _is_slow(item)}
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]


def _is_slow(item):
    database = item.get_closest_marker("django_db")
    return (
        not {"browser", "bare_env", "transactional_db"}.isdisjoint(item.fixturenames)
        or (database and database.kwargs.get("transaction"))
        or item.get_closest_marker("slow")
    )


def pytest_unconfigure():
    if django_settings.OWNS_TEST_HOME:
        cluster_at(django_settings.KEIJI_HOME).destroy()
        shutil.rmtree(django_settings.KEIJI_HOME)


def database_url(name, *, cluster=None):
    """The address of a database, on the tests' own server unless another is given."""
    folder = (cluster or cluster_at(django_settings.KEIJI_HOME)).socket_folder
    return f"postgres://{NAME}@{quote(str(folder), safe='')}:{PORT}/{name}"


@pytest.fixture(autouse=True)
def media_root(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "media"
    return settings.MEDIA_ROOT


@pytest.fixture(autouse=True)
def default_language():
    """A request leaves its language active in the thread."""
    yield
    translation.deactivate()


@pytest.fixture
def bare_env(tmp_path):
    """The environment for a real `keiji` process with an empty home of its own."""
    return os.environ | {
        "KEIJI_HOME": str(tmp_path),
        "DJANGO_SETTINGS_MODULE": "portal.project.settings",
    }


@pytest.fixture
def keiji_env(bare_env, transactional_db):
    """The environment for a real `keiji` process on this test's database and media."""
    return bare_env | {"DATABASE_URL": database_url(connection.settings_dict["NAME"])}


def run_keiji(*arguments, env, **options):
    return subprocess.run(
        [*KEIJI, *arguments],
        env=env,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
        **options,
    )
