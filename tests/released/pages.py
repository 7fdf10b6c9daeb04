"""Opens every admin page on an installation's data, as its first superuser, and prints JSON.

Of each list it opens the first and the last record, in Japanese. With `--all`, it opens every
record of a list of up to 200, in both languages.
"""

import json
import sys

import django
from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.test import Client, RequestFactory
from django.urls import NoReverseMatch, reverse

from tests.helpers import who_may

MOST_RECORDS = 200
QUERIES = {"autocomplete": "?app_label=portal&model_name=contract&field_name=advertiser"}
NOT_TO_READ = {
    *("logout", "delivery_run_start"),  # They take only a post.
    "view_on_site",  # It leads elsewhere.
    *("demo_mail_attachment", "demo_statement"),  # Of today's demo.
}
# An account is a view of an advertiser, whose own page has the history.
WITHOUT_HISTORY = {"billing_account"}


def address(name, *arguments):
    for namespace in ("admin:", ""):
        try:
            return reverse(namespace + name, args=arguments)
        except NoReverseMatch:
            continue
    return None


def ids_of(model, request, *, every):
    is_listed = admin.site.is_registered(model)
    rows = admin.site.get_model_admin(model).get_queryset(request) if is_listed else model.objects
    ids = list(rows.order_by("pk").values_list("pk", flat=True))
    return ids if every and len(ids) <= MOST_RECORDS else list(dict.fromkeys(ids[:1] + ids[-1:]))


def addresses(request, *, every):
    for model, pages in admin.site._registry.items():
        name = f"{model._meta.app_label}_{model._meta.model_name}"
        yield address(f"{name}_changelist")
        yield address(f"{name}_export_list", "csv")
        if pages.has_add_permission(request):
            yield address(f"{name}_add")
        ids = ids_of(model, request, every=every)
        yield from (address(f"{name}_change", pk) for pk in ids)
        if name not in WITHOUT_HISTORY:
            yield from (address(f"{name}_history", pk) for pk in (ids if every else ids[:1]))
    for page, (_who, *arguments) in who_may.PAGES.items():
        if page in NOT_TO_READ or (page == "demo_mail" and not settings.DEMO):
            continue
        filled = [arguments]
        if arguments and "." in arguments[0]:
            ids = ids_of(apps.get_model(arguments[0]), request, every=every)
            filled = [[pk, *arguments[1:]] for pk in (ids if every else ids[:1])]
        yield from (address(page, *each) + QUERIES.get(page, "") for each in filled)


def open_all(*, every):
    request = RequestFactory().get("/")
    request.user = apps.get_model("portal.User").objects.filter(is_superuser=True).earliest("pk")
    client = Client(raise_request_exception=False, headers={"Host": "localhost"})
    client.force_login(request.user)
    urls, statuses = list(filter(None, addresses(request, every=every))), {}
    for language in ("ja", "en") if every else ("ja",):
        client.cookies["django_language"] = language
        statuses |= {f"{language} {url}": client.get(url, follow=True).status_code for url in urls}
    return statuses


def broken_pages(keiji, *options):
    """How many pages were opened, and those that did not render, with the log."""
    done = keiji.python("-m", __name__, *options)
    assert done.returncode == 0, done.stderr
    statuses = json.loads(done.stdout)
    broken = [f"{status} {page}" for page, status in statuses.items() if status != 200]
    return len(statuses), [*broken, done.stderr] if broken else []


if __name__ == "__main__":
    django.setup()
    json.dump(open_all(every="--all" in sys.argv), sys.stdout)
