"""The days, one after another, each by the clock."""

from datetime import date, datetime, time

from tests.year import books, checker, outsiders, sales, slips
from tests.year.account import DAY, FIRST_DAY, JAPAN, YEAR, days, is_bank_day, is_office_day
from tests.year.faults import NO_CRON
from tests.year.moving_in import move_in
from tests.year.screens import Screens


class Year:
    def __init__(self, office):
        self.office, self.stage = office, office.stage
        # Gathered each morning, since a proposal that is withdrawn keeps no days.
        self.proposed = set()
        sales.plan_sales(office)
        books.plan_books(office)
        slips.plan_slips(office)
        for after_a_term in (date(YEAR, 4, 9), date(YEAR, 9, 3), date(YEAR + 1, 1, 11)):
            office.plan(after_a_term, _mail_term_reports, office)
        office.plan(date(YEAR, 11, 1), _end_an_agreement, office)
        self.screens = Screens(office, move_in(office))

    def live_through(self, last_day, *, on_day):
        for day in days(FIRST_DAY + DAY, last_day):
            self._live(day)
            on_day(day)

    def _at(self, day, hour, minute=0):
        self.stage.clock.move_to(datetime.combine(day, time(hour, minute), JAPAN))

    def _live(self, day):
        office, stage = self.office, self.stage
        has_cron = not office.account.faults_on(day, NO_CRON)
        self._at(day, 5, 30)
        stage.beat()
        if day.day in {1, 6}:
            stage.analyse()
        if has_cron:
            failed = [step for step in stage.daily()["steps"] if step["status"] == "failed"]
            assert not failed, failed
        with stage.connect() as database:
            self.proposed |= checker.proposed_days(database)
        office.collect_mail()
        slips.look_the_next_morning(office)
        if is_lost := day == slips.RESTORE_DAY:
            stage.keiji("backup", backup := stage.folder / "backup.zip")
            office.put_off(day)

        self._at(day, 8)
        self.screens.switch_on()
        if is_bank_day(day):
            outsiders.pay(office)
        self._at(day, 9)
        has_worked = self._work(day)
        self._at(day, 16)
        self.screens.switch_off()

        self._at(day, 17)
        if is_lost:
            slips.lose_a_day(office, backup)
        if has_worked or is_lost or not has_cron:
            stage.work(keeping_house=True)
        office.collect_mail()
        outsiders.read_mail(office)
        office.account.note_the_day(day)
        slips.note_unanswered_ads(office)

    def _work(self, day):
        """Work may bring more for the same day."""
        if not is_office_day(day) or not (entries := self.office.diary[day]):
            return False
        self.stage.beat()
        while entries:
            work, arguments = entries.pop(0)
            work(*arguments)
        return True


def _mail_term_reports(office):
    office.operator.go("Term reports").press("Mail the report").expect("Done: ")


def _end_an_agreement(office):
    school, last_day = office.leaving_school, date(YEAR, 12, 10)
    operator = office.operator.open("Schools", school.code).step("End the agreement")
    operator.press("Confirm", last_day=last_day).expect("Done: 1.")
    school.leaves_after = last_day
