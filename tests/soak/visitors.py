"""Teachers and buyers, who know only their mail and the pages that it links to."""

import random
import re
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.helpers.smtp import body_of

FORM = re.compile(r'<form method="post".*?name="ads" value="([\d. ]+)".*?value="(\w+)"', re.DOTALL)
LONGEST_OUTAGE_SECONDS = 120


class Visitors:
    """A subclass names the `page` of its links, and takes each in `receive`."""

    def __init__(self, *, mails, seed):
        self.mails, self.read = mails, 0
        self.random = random.Random(f"{seed}:{type(self).__name__}")
        self.browser = httpx.Client(trust_env=False, timeout=LONGEST_OUTAGE_SECONDS)
        self.is_closing = False

    def read_mail(self):
        for mail in self.mails[self.read :]:
            if link := re.search(rf"http\S+/link/\S+/{self.page}/", body_of(mail)):
                self.receive(mail, link[0])
            self.read += 1

    def insist(self, link, form=None):
        """Tries again after no answer or a 503. Any other error ends the soak."""
        deadline = time.monotonic() + LONGEST_OUTAGE_SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx.NetworkError, httpx.RemoteProtocolError):
                page = self.browser.request("POST" if form else "GET", link, data=form)
                if page.status_code in {200, 302, 303, 409}:
                    return page
                if page.status_code != 503:
                    page.raise_for_status()
            time.sleep(0.2)
        raise TimeoutError(f"{link} never answered.")

    def press(self, link, *forms):
        """All at once, as by a double click or two people."""
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda form: self.insist(link, form), forms))


class Teachers(Visitors):
    """Each agrees to most of what waits, and now and then stops an ad or changes their mind."""

    page = "ads"

    def __init__(self, **options):
        super().__init__(**options)
        self.links, self.asked = {}, set()
        # By address and creative: each answer, and whether the page said that it was recorded.
        self.answers = defaultdict(list)

    def receive(self, mail, link):
        self.links[str(mail["To"])] = link
        self.asked.add(str(mail["To"]))

    def finished(self):
        return self.read == len(self.mails) and not self.asked

    def step(self):
        has_news = self.read < len(self.mails)  # Anyone's, to keep step with the office.
        self.read_mail()
        if self.asked:
            self.visit(address := self.random.choice(sorted(self.asked)))
            self.asked.remove(address)
        elif has_news and self.links and not self.is_closing and self.random.random() < 0.3:
            self.visit(self.random.choice(sorted(self.links)))

    def visit(self, address):
        page = self.insist(self.links[address])
        if not (forms := FORM.findall(page.text)):
            return
        waiting = [ads for ads, word in forms if word == "agree" and ads.endswith(".0")]
        if waiting and (not self.answers or self.random.random() < 0.7):
            self.answer(address, waiting[-1], "agree")  # Of several, the last form is for all.
            return
        ads, word = self.random.choice(forms)
        if self.answer(address, ads, word) and word == "refuse" and self.random.random() < 0.5:
            # From a page that was open before the refusal, so it must not count.
            self.press(self.links[address], {"ads": ads, "answer": "agree"})

    def answer(self, address, ads, word):
        clicks = [{"ads": ads, "answer": word}] * self.random.choice([1, 1, 2])
        pages = self.press(self.links[address], *clicks)
        is_recorded = any(page.status_code == 303 for page in pages)
        for creative in (int(each.partition(".")[0]) for each in ads.split()):
            self.answers[address, creative].append((word == "agree", is_recorded))
        return is_recorded


class Buyers(Visitors):
    """Each opens a quote, and answers from that page a while later, whatever it has become."""

    page = r"quote/[\w-]+"
    # By the quote's number. Those of one tuple are pressed at once.
    PLANS = (
        [("decline", "decline"), ("accept",)],
        [("accept", "accept"), ("decline",)],
        [("accept", "decline")],
        [("accept",)],
        [],
    )

    def __init__(self, **options):
        super().__init__(**options)
        self.open = {}
        # By the quote's number: each answer, and whether the page said that it was recorded.
        self.answers = {}

    def receive(self, mail, link):
        number = re.search(r"QUO-\d+", mail["Subject"])[0]
        if number not in self.answers:
            self.insist(link)
            self.open[number], self.answers[number] = link, []

    def finished(self):
        return self.read == len(self.mails) and not self.open

    def step(self):
        for number, link in list(self.open.items()):
            if self.is_closing or self.random.random() < 0.25:
                self.answer(number, link)
                del self.open[number]
        self.read_mail()

    def answer(self, number, link):
        for words in self.PLANS[int(number.partition("-")[2]) % len(self.PLANS)]:
            pages = self.press(link, *({"answer": word} for word in words))
            for word, page in zip(words, pages, strict=True):
                self.answers[number].append((word, page.status_code == 302))
