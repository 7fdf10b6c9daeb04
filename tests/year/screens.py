"""The schools' screens, which are on for school days only. They call what a player calls."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from urllib.parse import urlsplit

from django.test import Client

from tests.year.account import DAY, JAPAN, is_school_day
from tests.year.faults import DARK, OFFLINE, SILENT
from tests.year.stage import WORTH_A_PROCESS, beside

PLAYS_A_DAY = 55
TAKEN_DOWN_AFTER = 10 * DAY


@dataclass
class Screen:
    path: str
    ads: list = field(default_factory=list)
    etag: str = ""
    unsent: list = field(default_factory=list)


class Screens:
    def __init__(self, office, addresses):
        self.office, self.client = office, Client(HTTP_HOST="localhost")
        self.at = {
            school: [Screen(urlsplit(address).path) for address in its]
            for school, its in addresses.items()
        }
        self.examined, self.wrong = 0, []
        self._files = {}

    def _troubles(self, school, kind):
        return any(
            f.about is school for f in self.office.account.faults_on(self.office.today, kind)
        )

    def _on_today(self):
        today = self.office.today
        for school, screens in self.at.items() if is_school_day(today) else ():
            if today - TAKEN_DOWN_AFTER <= school.leaves_after and not self._troubles(school, DARK):
                for screen in screens[self._troubles(school, SILENT) :]:
                    yield school, screen, not self._troubles(school, OFFLINE)

    def switch_on(self):
        due_at = cache(self._due_at)
        if self.office.today.weekday() == 0:
            self._files.clear()  # Or a file that was lost since would pass.
        for school, screen, is_online in self._on_today():
            if is_online:
                self._poll(screen)
                self._compare(school, screen, due=due_at(school))
        self._missed_this_morning = self._missed()

    def _missed(self):
        account, today = self.office.account, self.office.today
        dark = [fault.about for fault in account.faults_on(today, DARK) if is_school_day(today)]
        return {
            (deal, school, today)
            for school in dark
            for deal in account.deals
            if deal.plays_at(school, today)
        }

    def _poll(self, screen):
        answer = self.client.get(f"{screen.path}playlist", headers={"If-None-Match": screen.etag})
        if answer.status_code != 304:
            screen.ads, screen.etag = answer.json()["ads"], answer["ETag"]

    def _playing(self, screen):
        now = datetime.now(JAPAN)
        return [
            ad
            for ad in screen.ads
            if datetime.fromisoformat(ad["starts_at"]) <= now
            and (not ad["ends_at"] or now < datetime.fromisoformat(ad["ends_at"]))
        ]

    def _due_at(self, school):
        ads = self.office.account.due_at(school, self.office.today)
        return sorted((ad.caption, _digest(ad.content)) for ad in ads)

    def _compare(self, school, screen, *, due):
        today = self.office.today
        shown = sorted((ad["caption"], self._digest(ad["url"])) for ad in self._playing(screen))
        self.examined += 1
        if shown != due:
            extra, lacking = (
                [ad[0] for ad in a if ad not in b] for a, b in ((shown, due), (due, shown))
            )
            self.wrong.append(f"{today}, {school.name}: shows {extra}, lacks {lacking}")

    def _digest(self, url):
        if url not in self._files:
            self._files[url] = _digest(self.client.get(urlsplit(url).path).getvalue())
        return self._files[url]

    def switch_off(self):
        """Each has played what it had in the morning, and reports that if it can."""
        day = self.office.today.isoformat()
        self.office.account.missed |= self._missed_this_morning & self._missed()
        online = []
        for _school, screen, is_online in self._on_today():
            screen.unsent += [
                {"tally_id": "year", "placement_id": ad["placement_id"], "day": day}
                | {"plays": PLAYS_A_DAY, "seconds": PLAYS_A_DAY * ad["seconds"]}
                for ad in self._playing(screen)
            ]
            online += [screen] * is_online
        if len(online) < WORTH_A_PROCESS:
            self._report(online)
        else:
            with beside(lambda: self._report(online[::2])):
                self._report(online[1::2])
        for screen in online:
            screen.unsent = []

    def _report(self, screens):
        for screen in screens:
            body = {"counts": screen.unsent}
            answer = self.client.post(f"{screen.path}plays", body, content_type="application/json")
            assert {each["status"] for each in answer.json()["counts"]} <= {"accepted"}, answer.text


def _digest(content):
    return hashlib.sha256(content).hexdigest()
