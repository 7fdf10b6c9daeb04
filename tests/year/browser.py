"""A person at a browser: they follow links and press buttons by their words, and are counted."""

from collections import Counter
from datetime import date, datetime
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from tests.year.account import JAPAN


class LostError(Exception):
    """The page does not have what the person came for."""


def words(tag):
    return " ".join(tag.get_text(" ").split())


class Browser:
    def __init__(self, *, clicks=None):
        self.client = Client(enforce_csrf_checks=True, HTTP_HOST="localhost")
        self.clicks = Counter() if clicks is None else clicks
        self.url = "/"

    def click(self, times=1):
        self.clicks[datetime.now(JAPAN).date().replace(day=1)] += times

    def visit(self, url):
        self.click()
        return self._show(self.client.get(self._path(url), follow=True))

    def _path(self, url):
        return urlsplit(urljoin(self.url, url))._replace(scheme="", netloc="").geturl()

    def _show(self, response):
        self.response, self._page = response, None
        self.url = response.wsgi_request.get_full_path()
        if response.status_code != 200:
            raise LostError(f"{self.url} answered {response.status_code}: {self.text[:1500]}")
        return self

    @property
    def page(self):
        if self._page is None:
            self._page = BeautifulSoup(self.response.text, "html.parser")
        return self._page

    @property
    def content(self):
        return self.page.find(id="content") or self.page

    @property
    def text(self):
        return f"{self.said} {words(self.content)}".strip()

    @property
    def said(self):
        """The messages and errors on the page."""
        return " ".join(map(words, self.page.select(".messagelist li, .errornote, .errorlist")))

    def expect(self, phrase):
        if phrase not in self.text:
            self._lost(f"the words “{phrase}”")
        return self

    def _lost(self, what):
        raise LostError(f"{self.url} lacks {what}. It says: {self.text[:2500]}")

    def links(self, label, within=None):
        """Those with just these words first, then those that contain them."""
        found = [a for a in (within or self.page).select("a[href]") if label in words(a)]
        return sorted(found, key=lambda link: words(link) != label)

    def follow(self, label, within=None):
        found = (not within and self.links(label, self.content)) or self.links(label, within)
        return self.visit((found or self._lost(f"a link “{label}”"))[0]["href"])

    def download(self, label, within=None):
        self.click()
        [link, *_rest] = self.links(label, within or self.content) or self._lost(label)
        return self.client.get(self._path(link["href"])).getvalue()

    def rows(self, *phrases):
        rows = (row for row in self.content.find_all(["tr", "li"]) if not row.tr)
        return [row for row in rows if all(map(words(row).__contains__, phrases))]

    def row(self, *phrases):
        return (self.rows(*phrases) or self._lost(f"a row with {phrases}"))[0]

    def tick(self, row, on=True):
        box = row if row.name == "input" else row.select_one("[type=checkbox]")
        if on != box.has_attr("checked"):
            self.click()
            box.attrs.pop("checked") if not on else box.attrs.update(checked="")

    def buttons(self, label, within=None):
        found = (within or self.page).select("button:not([type=button]), [type=submit]")
        named = [(each, words(each) or each.get("value", "")) for each in found]
        ranked = sorted(named, key=lambda pair: pair[1] != label)
        return [button for button, name in ranked if label in name]

    def press(self, label, within=None, *, twice=False, **typed):
        """Each field that is filled in counts as a click. A file is a pair of name and bytes."""
        [button, *_rest] = self.buttons(label, within) or self._lost(f"a button “{label}”")
        form = (
            self.page.find(id=button["form"]) if button.get("form") else button.find_parent("form")
        )
        fields = [*form.select("[name]"), *self.page.select(f"[form='{form.get('id')}'][name]")]
        if unknown := typed.keys() - {field["name"] for field in fields}:
            self._lost(f"the fields {unknown}")
        values = _values(fields)
        if button.get("name"):
            values[button["name"]] = button.get("value", "")
        self.click(1 + len(typed))
        url = self._path(button.get("formaction") or form.get("action") or self.url)
        if button.get("formmethod", form.get("method", "get")).lower() == "get":
            return self._show(self.client.get(urlsplit(url).path, values | typed, follow=True))
        if twice:  # The browser drops the first answer of a double click.
            self.client.post(url, values | _with_files(typed))
        return self._show(self.client.post(url, values | _with_files(typed), follow=True))

    def choose(self, name, label):
        """The value of a list's option, as for `press`."""
        options = self.page.select(f"select[name='{name}'] option")
        found = [option["value"] for option in options if label in words(option)]
        return (found or self._lost(f"the option “{label}”"))[0]

    def look_up(self, name, label):
        """The same, in a list that searches as one types."""
        picker = self.page.select_one(f"select[name='{name}']")
        if not picker.has_attr("data-ajax--url"):
            return self.choose(name, label)
        query = {key: picker[f"data-{key.replace('_', '-')}"] for key in _PICKER}
        found = self.client.get(picker["data-ajax--url"], query | {"term": label}).json()
        self.click()
        return (found["results"] or self._lost(f"a match for “{label}”"))[0]["id"]


_PICKER = ("app_label", "model_name", "field_name")


def _with_files(typed):
    return {
        name: SimpleUploadedFile(*value) if isinstance(value, tuple) else value
        for name, value in typed.items()
    }


def _values(fields):
    values = {}
    for field in fields:
        kind, sent = field.get("type"), []
        if field.name == "select":
            chosen = field.select("[selected]")
            first = [] if field.has_attr("multiple") else field.select("option")[:1]
            sent = [option.get("value", "") for option in chosen or first]
        elif field.name == "textarea":
            sent = [field.get_text().removeprefix("\n")]
        elif kind in {"checkbox", "radio"}:
            sent = [field.get("value", "on")] if field.has_attr("checked") else []
        elif field.name == "input" and kind not in {"submit", "file"}:
            sent = [field.get("value", "")]
        if sent and not field.has_attr("disabled"):
            values.setdefault(field["name"], []).extend(sent)
    return values


class Desk(Browser):
    """A member of staff, who signs in when asked to."""

    def __init__(self, username, password, *, clicks):
        super().__init__(clicks=clicks)
        self.name = username
        self._login = {"username": username, "password": password}
        self._day = self._signed_in_on = date.min

    def home(self):
        self._day = datetime.now(JAPAN).date()
        if (self._day - self._signed_in_on).days >= 14:  # Or it would lapse in the midst of a task.
            self.client.cookies.clear()
        self.visit("/admin/")
        if self.url.startswith("/admin/login/"):
            self.press("Log in", **self._login)
            self._signed_in_on = self._day
        self._menu = self.page
        return self

    def go(self, label):
        """By the menu, from Home the first time each day."""
        if self._day != datetime.now(JAPAN).date():
            self.home()
        found = [link for link in self.links(label, self._menu) if words(link) == label]
        if not found:
            self.visit(self.links("All pages", self._menu)[0]["href"])
            return self.follow(label)
        return self.visit(found[-1]["href"])

    def open(self, listing, *phrases):
        """A record, by searching its list for the first of these."""
        self.go(listing).press("Search", self.content, q=phrases[0])
        return self.enter(self.row(*phrases))

    def enter(self, row):
        return self.visit(row.select_one("a")["href"])

    def step(self, label):
        """A record's button, be it a link or a form."""
        return self.press(label) if self.buttons(label, self.content) else self.follow(label)

    def each_page(self):
        """Of a list. The last comes first, since what is dealt with may leave the list."""
        numbered = [each for each in self.page.select(".paginator a") if words(each).isdigit()]
        if not numbered:
            yield self
            return
        listing = self.url + ("&" if "?" in self.url else "?")
        for number in range(int(words(numbered[-1])), 0, -1):
            yield self.visit(f"{listing}p={number}")

    def act_on(self, rows, action):
        """Tick rows of a list, and run one of its actions. All of them are one tick."""
        boxes = [row.select_one("[name=_selected_action]") for row in rows]
        self.click(
            1 if len(boxes) == len(self.page.select("[name=_selected_action]")) else len(boxes)
        )
        for box in boxes:
            box["checked"] = ""
        return self.press("Go", self.content, action=self.choose("action", action))

    def agree_to_takedown(self, label):
        if self.page.select_one("[name=_takedown_agreed]"):
            self.tick(self.page.select_one("[name=_takedown_agreed]"))
            self.press(label)
        return self
