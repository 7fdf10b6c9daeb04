"""Where the demo's mail goes instead of to a server: one .eml file an item."""

from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path

from django.conf import settings


def keep(number: int, content: bytes) -> None:
    folder: Path = settings.DEMO_MAIL_FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"{number}.partial"
    partial.write_bytes(content)
    partial.replace(partial.with_suffix(".eml"))


def numbers() -> list[int]:
    """The newest first."""
    files = settings.DEMO_MAIL_FOLDER.glob("*.eml")
    return sorted((int(file.stem) for file in files if file.stem.isdecimal()), reverse=True)


def read(number: int) -> EmailMessage:
    content = (settings.DEMO_MAIL_FOLDER / f"{number}.eml").read_bytes()
    return message_from_bytes(content, policy=policy.default)
