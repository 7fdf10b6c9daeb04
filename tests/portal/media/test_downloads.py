"""Slow downloads hold up no page, and a range costs a bucket only that range."""

import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from portal.media.storage import asset_path, save_whole
from tests.helpers.factories import CreativeFactory
from tests.helpers.neighbours import bucket
from tests.helpers.servers import running

MEGABYTE = 1024 * 1024


def stored(content):
    creative = CreativeFactory(byte_size=len(content))
    save_whole(creative.file.name, ContentFile(content))
    return creative.file.name


def test_forty_stalled_downloads_leave_the_server_answering(keiji_env):
    path = asset_path(stored(bytes(30 * MEGABYTE)))
    with running("serve", env=keiji_env) as server, ExitStack() as stack:
        for _ in range(40):
            screen = stack.enter_context(socket.socket())
            screen.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            screen.settimeout(30)
            screen.connect(("127.0.0.1", urlsplit(server.url).port))
            screen.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
            assert screen.recv(12) == b"HTTP/1.1 200"

        for page in ("/health", "/admin/login/"):
            assert httpx.get(server.url + page, timeout=30, trust_env=False).status_code == 200


@pytest.mark.django_db
def test_a_range_from_a_bucket_fetches_only_that_range(client, settings):
    content = bytes(range(256)) * (3 * MEGABYTE // 256)
    with bucket(settings) as server:
        name = stored(content)

        part = client.get(asset_path(name), headers={"Range": "bytes=1000-1099"}).getvalue()
        assert (part, server.bytes_sent) == (content[1000:1100], 100)

        assert client.get(asset_path(name)).getvalue() == content
        with default_storage.open(name) as file:
            assert file.read() == content
        assert not default_storage.exists("creatives/none.png")
