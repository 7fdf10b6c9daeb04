import pytest
from aiosmtpd.smtp import AuthResult
from django.urls import reverse

from delivery.mail.sending import queue_mail
from delivery.models import Destination
from portal.project.environment import mail_server
from tests.helpers.delivering import drain, let_time_pass
from tests.helpers.factories import UserFactory
from tests.helpers.smtp import SmtpServer, body_of

pytestmark = pytest.mark.django_db


def queued(to="a@example.com", subject="お知らせ", body="本文"):
    return queue_mail(key=to, to=to, subject=subject, body=body)


def standing(item):
    item.refresh_from_db()
    return item.state, item.reason, item.attempts_used


def test_mail_waits_for_email_url_and_the_dashboard_says_so(admin_client):
    item = queued()
    drain()
    assert standing(item) == ("pending", "", 0)
    assert "waits until EMAIL_URL is set" in admin_client.get("/admin/").text


def test_a_line_break_in_a_subject_adds_no_header(smtp):
    queued(subject="件名\r\nBcc: b@example.com", body="あ" * 2000)
    drain()
    (message,) = smtp.messages
    assert (message["Subject"], message["Bcc"]) == ("件名 Bcc: b@example.com", None)
    assert body_of(message).strip() == "あ" * 2000


def test_a_refused_address_is_dead_and_holds_up_no_other(smtp):
    smtp.refuse("a@example.com")
    refused, other = queued(), queued("b@example.com")
    drain()
    assert standing(refused) == ("dead", "address_refused", 1)
    assert "550 5.1.1 No such user" in refused.detail
    assert standing(other) == ("sent", "", 1)


@pytest.mark.parametrize("to", ["", "nobody", "a@example.com\nBcc: b@example.com"])
def test_what_is_not_an_address_is_dead(smtp, to):
    item = queued(to)
    drain()
    assert standing(item) == ("dead", "no_address", 1)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("451 Later", ("failed", "mail_deferred", 1)), ("554 No", ("dead", "message_refused", 1))],
)
def test_the_answer_to_a_message_decides_whether_it_is_retried(smtp, answer, expected):
    smtp.data_answer = answer
    item = queued()
    drain()
    assert standing(item) == expected


def test_a_server_that_is_down_pauses_mail_until_it_is_back(smtp):
    smtp.stop()
    item = queued()
    drain()
    assert standing(item) == ("pending", "no_connection", 0)
    assert Destination.objects.get(name="mail").paused_at
    smtp.start()
    let_time_pass()
    drain()
    assert len(smtp.messages) == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("530 Log in", "login_refused"),
        ("553 No", "sender_refused"),
        ("421 Bye", "mail_server_error"),
    ],
)
def test_a_server_that_takes_nothing_from_us_is_not_the_items_fault(smtp, answer, reason):
    smtp.sender_answer = answer
    item = queued()
    drain()
    assert standing(item) == ("pending", reason, 0)


@pytest.mark.parametrize(("password", "state"), [("p%40ss+", "sent"), ("wrong", "pending")])
def test_the_login_comes_from_the_url(settings, password, state):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"p@ss+", handled=False)

    with SmtpServer(authenticator=check, auth_require_tls=False) as server:
        settings.MAIL_SERVER = mail_server(f"smtp://keiji:{password}@127.0.0.1:{server.port}")
        item = queued()
        drain()
    assert standing(item)[0] == state


def test_nothing_is_sent_in_the_clear_when_tls_was_asked_for(smtp, settings):
    settings.MAIL_SERVER = mail_server(smtp.url.replace("smtp", "smtp+tls"))
    item = queued()
    drain()
    assert (standing(item), smtp.messages) == (("pending", "tls_failed", 0), [])


def test_a_lost_acceptance_repeats_the_mail_under_the_same_message_id(smtp, settings):
    smtp.hang_up_at = "DATA"
    queued()
    drain()
    smtp.hang_up_at = None
    settings.BASE_URL = "https://moved.example.com"
    let_time_pass()
    drain()
    first, second = smtp.messages
    assert first["Message-ID"] == second["Message-ID"]


def test_a_failed_goodbye_does_not_repeat_the_mail(smtp):
    smtp.hang_up_at = "QUIT"
    item = queued()
    drain()
    assert standing(item) == ("sent", "", 1)


@pytest.mark.parametrize(
    "url",
    [
        "filemail:///tmp/x",
        "consolemail://",
        "smtp://",
        "smtp://h:secret",
        "smtp://h?tls=1",
        "smtp://u@h",
    ],
)
def test_a_url_that_would_not_really_send_is_refused(url):
    with pytest.raises(ValueError, match=r"must be like|login needs") as refusal:
        mail_server(url)
    assert "secret" not in str(refusal.value)


def test_the_demos_mail_is_read_in_the_admin(settings, tmp_path, admin_client, client):
    url = reverse("admin:demo_mail")
    assert admin_client.get(url).status_code == 404
    settings.DEMO, settings.DEMO_MAIL_FOLDER = True, tmp_path / "mail"
    queued(body="<b>本文</b>\nhttps://example.com/pay")
    drain()
    assert url in admin_client.get("/admin/").text
    page = admin_client.get(url).text
    assert "&lt;b&gt;本文" in page
    assert 'href="https://example.com/pay"' in page
    client.force_login(UserFactory())
    assert client.get(url).status_code == 403
