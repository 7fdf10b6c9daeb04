"""An advertiser's contact who holds a link, and what they can do with it."""

from urllib.parse import urlsplit

from django.utils import timezone

from portal.access.links import make_link
from portal.models.contacts import Role
from tests.helpers import sample_media
from tests.helpers.factories import AdvertiserFactory, ContactFactory
from tests.helpers.links import visitor


def contact_of(advertiser, **fields):
    roles = {"gives_consent": False, "gets_reports": False, "sends_creatives": True}
    return ContactFactory(
        school=None, advertiser=advertiser, **{"name": "広報（見本）"} | roles | fields
    )


class Visit:
    def __init__(self):
        self.advertiser = AdvertiserFactory()
        self.contact = contact_of(self.advertiser)
        url = make_link(self.contact, role=Role.CREATIVES, page="creatives/", now=timezone.now())
        self.link = urlsplit(url).path

    def page(self):
        return visitor().get(self.link)

    def upload(self, content=None, **typed):
        file = sample_media.upload(sample_media.image() if content is None else content)
        return visitor().post(self.link, {"title": "Spring", "upload": file} | typed, follow=True)

    def waiting(self, content=None, **typed):
        return self.upload(content, **typed).context["upload"]

    def preview_of(self, upload):
        return f"{self.link}{upload.pk}/"

    def file_of(self, upload, **headers):
        return visitor().get(f"{self.preview_of(upload)}file", headers=headers)

    def answer(self, upload, answer):
        return visitor().post(self.preview_of(upload), {"answer": answer}, follow=True)

    def sent(self, **typed):
        return self.answer(self.waiting(**typed), "send").context["just_sent"]
