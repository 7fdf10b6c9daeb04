"""Reading a contact's mail, and answering on the page that it links to."""

import re
from urllib.parse import urlsplit

from django.test import Client

from tests.helpers.smtp import body_of


def link_in(message):
    [url] = re.findall(r"http\S+/link/\S+", body_of(message))
    return urlsplit(url).path


def visitor():
    """Signed in nowhere, and with no help against forgery."""
    return Client(enforce_csrf_checks=True)


def form_for(link, creative):
    page = visitor().get(link).context
    ads = [*page["waiting"], *page["running"], *page["refused"]]
    return {"ads": next(ad.as_seen for ad in ads if ad.creative == creative)}


def answer(link, creative, verdict, **more):
    return visitor().post(link, form_for(link, creative) | {"answer": verdict, **more}, follow=True)
