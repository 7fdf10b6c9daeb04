"""Indexes on the letters of what searches read. `portal.db.search` says how they are used."""

from django.db import migrations

# Each table that grows with the company, and its texts as searches fold them.
TEXTS = {
    "portal_school": ["folded_code", "folded_name", "folded_address"],
    "portal_advertiser": [
        "normalize(code, NFKC)",
        "folded_name",
        "folded_billing_name",
        "normalize(billing_email, NFKC)",
    ],
    "portal_contact": ["normalize(name, NFKC)", "normalize(email, NFKC)", "normalize(phone, NFKC)"],
    "portal_contract": ["normalize(code, NFKC)", "normalize(order_number, NFKC)"],
    "portal_placement": ["normalize(code, NFKC)"],
    "portal_creative": ["folded_title", "folded_caption"],
}
# New entries wait in a list, which autovacuum merges. With room (in kB) for all of the ministry's
# schools, their import only appends to it.
OPTIONS = {"portal_school": "WITH (gin_pending_list_limit = 65536)"}


def index(table: str, texts: list[str]) -> migrations.RunSQL:
    letters = ", ".join(f"array_to_tsvector(string_to_array({text}, NULL))" for text in texts)
    return migrations.RunSQL(
        f"CREATE INDEX {table}_search ON {table} USING gin ({letters}) {OPTIONS.get(table, '')}",
        f"DROP INDEX {table}_search",
    )


class Migration(migrations.Migration):
    dependencies = [("portal", "0010_measure_creatives")]

    operations = [index(table, texts) for table, texts in TEXTS.items()]
