"""Use the admin as a browser does: read a page's form, change some values, post the rest back."""

from html.parser import HTMLParser

from django.urls import reverse


class _FormValues(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.values = {}
        self.select = self.textarea = None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = attrs.get("name"), attrs.get("type")
        if tag == "select":
            self.select = name
        elif tag == "textarea":
            self.textarea = name
        elif tag == "option" and "selected" in attrs:
            self.values.setdefault(self.select, []).append(attrs["value"])
        elif tag == "input" and name and kind not in {"submit", "file"}:
            if kind not in {"checkbox", "radio"}:
                self.values[name] = attrs.get("value", "")
            elif "checked" in attrs:
                self.values.setdefault(name, []).append(attrs.get("value", "on"))

    def handle_endtag(self, tag):
        self.textarea = None

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea] = data.removeprefix("\n")


def form_values(response):
    return _FormValues(response.text).values


def url_of(subject, page=None):
    """A model's list or a record's form; or another page of theirs, such as "add" or "delete"."""
    prefix = f"admin:{subject._meta.app_label}_{subject._meta.model_name}"
    if isinstance(subject, type):
        return reverse(f"{prefix}_{page or 'changelist'}")
    return reverse(f"{prefix}_{page or 'change'}", args=[subject.pk])


def post_agreeing(client, url, values):
    """Post, and agree if asked whether ads may come down."""
    page = client.post(url, values, follow=True)
    if page.context and "takedown" in page.context:
        agreed = {"_takedown_agreed": page.context["takedown"].token}
        return client.post(url, values | agreed, follow=True)
    return page


def submit(client, url, **typed):
    return post_agreeing(client, url, form_values(client.get(url)) | typed)


WHOLE_LIST = {"portal.School": "?scope=all", "billing.Letter": "?status=all"}


def choose(client, action, rows):
    """Tick rows in their list and press Go. Gives the confirmation page."""
    chosen = {"action": action, "index": 0, "_selected_action": [row.pk for row in rows]}
    everything = WHOLE_LIST.get(rows[0]._meta.label, "")
    return client.post(url_of(type(rows[0])) + everything, chosen, follow=True)


def confirm(client, page, **typed):
    return post_agreeing(client, page.wsgi_request.get_full_path(), form_values(page) | typed)


def run_action(client, action, rows, **typed):
    return confirm(client, choose(client, action, rows), **typed)


def messages_of(response):
    return [str(message) for message in response.context["messages"]]
