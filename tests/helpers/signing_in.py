"""Signing in as a person does, with a password and a code."""

from django.contrib.auth import get_user
from django.test import Client
from django_otp.oath import totp

PASSWORD = "a long sample phrase"
SECRET = "ab" * 20


def attempt(client, username="sales", password=PASSWORD, code="", **headers):
    typed = {"username": username, "password": password, "code": code}
    return client.post("/admin/login/", typed, **headers)


def gets_in(**typed):
    client = Client()
    attempt(client, **typed)
    return get_user(client).is_authenticated


def lock_out():
    return [attempt(Client(), password="wrong", REMOTE_ADDR=f"127.0.0.{n}") for n in range(1, 6)]


def app_code(secret=SECRET):
    return f"{totp(bytes.fromhex(secret)):06}"


def device_of(user):
    """A browser that is signed in."""
    client = Client()
    client.force_login(user)
    return client


def is_signed_in(client):
    return client.get("/admin/password_change/").status_code == 200
