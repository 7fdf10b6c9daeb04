"""Reads settings from the environment, and names every bad one at once.

A message never repeats the value, which may hold a password.
"""

import io
import math
import os
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import environ
from psycopg import ProgrammingError
from psycopg.conninfo import make_conninfo

from portal.project.home import make_home

T = TypeVar("T")

LONGEST_WAIT_SECONDS = 365 * 24 * 3600
SHORTEST_SECRET_KEY = 32


class BadSettingsError(Exception):
    """Not an ImproperlyConfigured, which Django's command line swallows and raises again later."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class Environment:
    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = dict(values)
        self.problems: list[str] = []

    def read(self, name: str, parse: Callable[[str], T], default: T) -> T:
        """An empty variable counts as unset. A bad one is noted for `check()`."""
        text = self.values.get(name, "").strip()
        if not text:
            return default
        try:
            return parse(text)
        except ValueError as error:
            self.problems.append(f"{name}: {error}")
            return default

    def keep_only(self, *names: str) -> None:
        self.values = {name: text for name, text in self.values.items() if name in names}

    def check(self) -> None:
        if self.problems:
            raise BadSettingsError(self.problems)


def load_env_file(*folders: Path) -> None:
    """Add KEIJI_ENV_FILE, or else the first .env in these folders, beneath the environment."""
    found = (folder / ".env" for folder in folders if (folder / ".env").is_file())
    path = os.environ.get("KEIJI_ENV_FILE") or next(found, None)
    if path is None:
        return
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise BadSettingsError([f"{path} cannot be read as UTF-8 text: {error}"]) from error
    # django-environ skips such a line, and a skipped DATABASE_URL would mean another database.
    lines = [line.strip() for line in text.splitlines()]
    if problems := [
        f"{path}, line {number}: must be NAME=value, with no space before the ="
        for number, line in enumerate(lines, start=1)
        if not re.match(r"$|#|(export )?[A-Za-z_0-9]+=", line)
    ]:
        raise BadSettingsError(problems)
    environ.Env.read_env(io.StringIO("\n".join(lines)))


def usable_home(home: Path) -> Path:
    try:
        make_home(home)
    except OSError as error:
        raise BadSettingsError([f"KEIJI_HOME: {home} cannot be made: {error.strerror}"]) from error
    if not os.access(home, os.W_OK | os.X_OK):
        raise BadSettingsError([f"KEIJI_HOME: this user cannot write to {home}"])
    return home.resolve()


def folder(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for an unknown user)


def language(text: str) -> str:
    if text.lower() not in {"ja", "en"}:
        raise ValueError("must be ja or en")
    return text.lower()


def signage_protocol(text: str) -> str:
    if text.lower() not in {"keiji", "kimiterrace"}:
        raise ValueError("must be keiji or kimiterrace")
    return text.lower()


def flag(text: str) -> bool:
    if text.lower() not in {"1", "0", "true", "false"}:
        raise ValueError("must be 1 or 0")
    return text.lower() in {"1", "true"}


def web_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in {"http", "https"} or not parts.hostname or re.search(r"\s", text):
        raise ValueError("must be an address such as https://keiji.example.com")
    if parts.username or parts.query or parts.fragment:
        raise ValueError("must have no login, query or fragment")
    with suppress(ValueError):  # Its message would quote the port, which may be half a password.
        if parts.port != 0:
            return parts.geturl().rstrip("/")
    raise ValueError("its port must be a number from 1 to 65535")


def origin(text: str) -> str:
    address = web_address(text)
    if urlsplit(address).path:
        raise ValueError("must have no path, as in https://keiji.example.com")
    return address.lower()


def https_origins(text: str) -> list[str]:
    origins = [origin(each.strip()) for each in text.split(",") if each.strip()]
    if not all(re.fullmatch(r"https://[a-z0-9.:\[\]-]+", each) for each in origins):
        raise ValueError("each must be like https://files.example.com, in ASCII and with no *")
    return origins


def secret_key(text: str) -> str:
    if len(text) < SHORTEST_SECRET_KEY:
        raise ValueError(f"must have at least {SHORTEST_SECRET_KEY} characters, or be left unset")
    return text


def api_key(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("a key must be ASCII with no spaces, since it travels in a header")
    return text


def api_keys(text: str) -> list[str]:
    return [api_key(key.strip()) for key in text.split(",") if key.strip()]


def stripe_key(text: str) -> str:
    if not text.startswith(("sk_", "rk_")):
        raise ValueError("must be a secret or a restricted key, which starts with sk_ or rk_")
    return api_key(text)


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= LONGEST_WAIT_SECONDS:
        raise ValueError(f"{text.strip()!r} is not a number of seconds from 0 to a year")
    return value


def positive_seconds(text: str) -> float:
    if (value := seconds(text)) == 0:
        raise ValueError("must be more than 0")
    return value


def schedule(text: str) -> list[float]:
    return [seconds(wait) for wait in text.split(",")]


def database(text: str) -> dict[str, Any]:
    expected = "must be like postgres://user:password@host:5432/name; only PostgreSQL is supported"
    if not text.startswith(("postgres://", "postgresql://")):
        raise ValueError(expected)
    try:
        with warnings.catch_warnings(action="ignore"):
            config: dict[str, Any] = environ.Env.db_url_config(text)
    except ValueError:
        raise ValueError(expected) from None
    if not config.get("NAME"):
        raise ValueError(expected)
    options = config.setdefault("OPTIONS", {})
    try:
        make_conninfo(**options)
    except ProgrammingError as error:
        raise ValueError(str(error).strip()) from None
    options.setdefault("connect_timeout", 10)
    # Django lets HOST and PORT win over the query, where the socket form puts them.
    config["HOST"] = options.pop("host", None) or unquote(config["HOST"])
    config["PORT"] = options.pop("port", None) or config["PORT"]
    # Options become pg_dump's arguments. Read again, since django-environ makes digits a number.
    if options.pop("password", None) is not None:
        config["PASSWORD"] = dict(parse_qsl(urlsplit(text).query))["password"]
    return config


def hours(text: str) -> int:
    if not (text.isascii() and text.isdecimal()):
        raise ValueError("must be a whole number of hours, or 0 for never")
    return int(text)


def mail_server(text: str) -> dict[str, Any]:
    """The arguments of Django's SMTP backend. No other backend would really send anything."""
    expected = "must be like smtp+tls://user:password@host:587 (or smtp://, or smtp+ssl://)"
    ports = {"smtp": 25, "smtps": 587, "smtp+tls": 587, "smtp+ssl": 465}
    try:
        parts = urlsplit(text)
        default_port, config = ports[parts.scheme], environ.Env.email_url_config(text)
    except (KeyError, ValueError):
        raise ValueError(expected) from None
    tls, ssl = (flag(str(config.get(f"EMAIL_USE_{name}", 0))) for name in ("TLS", "SSL"))
    # An option that was ignored, such as ?tls=1, would send the password in the clear.
    if not parts.hostname or parts.path.strip("/") or config.get("OPTIONS") or (tls and ssl):
        raise ValueError(expected)
    login = [unquote(part or "") for part in (parts.username, parts.password)]
    if bool(login[0]) != bool(login[1]) or not "".join(login).isascii():
        raise ValueError("a login needs both a user and a password, in ASCII")
    return {
        "host": parts.hostname,
        "port": parts.port or default_port,
        "username": login[0],
        "password": login[1],
        "use_tls": tls,
        "use_ssl": ssl,
    }


def media_storage(text: str) -> dict[str, Any]:
    parts = urlsplit(text)
    if parts.scheme != "s3" or not parts.hostname:
        raise ValueError("must be like s3://key:secret@bucket/prefix?endpoint_url=https://host")
    options: dict[str, Any] = dict(parse_qsl(parts.query))
    if unknown := options.keys() - {"endpoint_url", "region_name", "addressing_style"}:
        raise ValueError(f"has options that are not known: {', '.join(sorted(unknown))}")
    if not find_spec("storages"):
        raise ValueError("needs django-storages; install Keiji with its s3 extra")
    options |= {"bucket_name": parts.hostname, "location": unquote(parts.path).strip("/")}
    if parts.username:
        options["access_key"] = unquote(parts.username)
        options["secret_key"] = unquote(parts.password or "")
    return {"BACKEND": "portal.media.bucket.Bucket", "OPTIONS": options}
