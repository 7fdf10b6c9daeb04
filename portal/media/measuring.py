"""Measures the creatives that were stored before their length and true size were kept."""

from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from portal.console.bulk import BulkResult
from portal.console.display import name_some
from portal.db.locks import selling
from portal.media.inspection import UnusableMediaError, inspect_upload
from portal.media.storage import measurements_of
from portal.media.transparency import Transparency
from portal.models import Creative


def measure_creatives() -> BulkResult[Creative]:
    """Safe to repeat. Storage may be across the network, so open no transaction first."""
    waiting = Creative.objects.filter(is_measured=False).exclude(status=Creative.Status.REVOKED)
    result, illegible = BulkResult[Creative](), []
    for creative in waiting.all():
        name = str(creative.file)
        try:
            with default_storage.open(name) as file:
                media = inspect_upload(file)
        except FileNotFoundError:
            result.add(creative, obstacle=_("Its file is missing from storage."))
        except UnusableMediaError as error:
            result.add(creative, obstacle=str(error))
        else:
            with selling():  # By file too, since a draft may have been given another meanwhile.
                waiting.filter(pk=creative.pk, file=name).update(**measurements_of(media))
            result.done.append(creative)
            if media.transparency == Transparency.ILLEGIBLE:
                illegible.append(creative)
    if illegible:  # They may be on air, and will pass through no review again.
        warning = _("Illegible on a screen's black background: %(titles)s.")
        result.warning = warning % {"titles": name_some(illegible)}
    return result
