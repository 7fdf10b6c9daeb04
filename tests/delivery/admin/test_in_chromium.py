from delivery.models import OutboxItem
from tests.helpers.factories import PlacementFactory

LINES = """cell => {
    const text = document.createRange();
    text.selectNodeContents(cell);
    return new Set([...text.getClientRects()].map(box => Math.round(box.top))).size;
}"""


def test_kind_and_subject_are_not_squeezed_on_a_laptop(admin_page, settings):
    settings.LANGUAGE_CODE = "ja"
    PlacementFactory(code="SAMPLE-P0007")
    OutboxItem.objects.update(
        state="dead", reason="unknown_school", finished_at="2026-04-01T00:00Z"
    )
    OutboxItem.objects.create(kind="password_reset", key="0", payload={"user": 0})
    admin_page.set_viewport_size({"width": 1280, "height": 720})
    admin_page.goto("/admin/delivery/outboxitem/")

    for column in ("kind_label", "about"):
        assert admin_page.locator(f"td.field-{column}").last.evaluate(LINES) == 1
    assert admin_page.locator(".results").evaluate("box => box.scrollWidth <= box.clientWidth")
