"""Indexes on the letters of what searches read. `portal.db.search` says how they are used."""

from django.db import migrations

# Each table that grows with the company, and its texts as searches fold them.
TEXTS = {
    "delivery_finding": ["normalize(key, NFKC)", 'normalize("values"::text, NFKC)'],
    "delivery_alert": ["normalize(summary, NFKC)"],
}


def index(table: str, texts: list[str]) -> migrations.RunSQL:
    letters = ", ".join(f"array_to_tsvector(string_to_array({text}, NULL))" for text in texts)
    return migrations.RunSQL(
        f"CREATE INDEX {table}_search ON {table} USING gin ({letters})",
        f"DROP INDEX {table}_search",
    )


class Migration(migrations.Migration):
    dependencies = [("delivery", "0005_total_price")]

    operations = [index(table, texts) for table, texts in TEXTS.items()]
