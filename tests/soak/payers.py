"""Advertisers who pay by card on the real pay page, and Stripe's unreliable webhooks."""

import random
import re
from contextlib import suppress

import httpx


class Payers:
    def __init__(self, *, stripe, office_url, journal, seed):
        self.stripe, self.office_url, self.journal = stripe, office_url, journal
        self.random = random.Random(f"{seed}:payers")
        self.browser = httpx.Client(trust_env=False, timeout=20)
        stripe.post = lambda body, headers: self.browser.post(
            f"{office_url}/billing/stripe/webhook", content=body, headers=headers
        )
        self.done = 0

    def waiting(self):
        return self.journal.read_text().split()[self.done :]

    def finished(self):
        return not self.waiting() and not self.stripe.undelivered

    def step(self):
        """Whatever fails is left for the next step, as a person and Stripe would try again."""
        with suppress(httpx.TransportError):
            for token in self.waiting():
                if not self.pay(f"{self.office_url}/billing/pay/{token}"):
                    break
                self.done += 1
            events = list(self.stripe.undelivered) * self.random.choice([1, 2])
            self.random.shuffle(events)
            for event in events:
                self.stripe.deliver(event)

    def pay(self, page):
        shown = self.browser.get(page)
        form = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', shown.text)
        if not form:
            return shown.is_success  # Nothing is owed.
        pressed = self.browser.post(page, data={"csrfmiddlewaretoken": form[1]})
        if pressed.status_code != 303:
            return False
        if not pressed.headers["Location"].startswith(self.stripe.url):
            return True
        session = pressed.headers["Location"].rpartition("/")[2]
        with self.stripe.lock:
            event = self.stripe.pay(session)
        if self.random.random() < 0.5:  # The worker and the return page race to book it.
            self.stripe.deliver(event)
            self.browser.get(f"{page}/done", params={"session": session})
        return True
