from django.db import transaction

from delivery.outbox import outcomes
from delivery.outbox.handlers import Handler
from portal.models import Category

CATEGORY_WRITER = f"{__name__}.CategoryWriter"


class CategoryWriter(Handler):
    """A kind of item from outside Keiji, which writes a row when it is handled."""

    kind = destination = label = destination_label = "category"
    batch_size = 10

    def send(self, items):
        for item in items:
            try:
                with transaction.atomic():
                    Category.objects.create(**item.payload)
            except Exception as error:
                raise RuntimeError("wrapped once more") from error
            yield item, outcomes.sent()

    def probe(self):
        pass

    def subjects(self, items):
        return {}
