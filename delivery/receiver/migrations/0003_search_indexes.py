"""Indexes on the letters of what searches read. `portal.db.search` says how they are used."""

from django.db import migrations

# Each table that grows with the company, and its texts as searches fold them.
TEXTS = {
    "receiver_site": ["normalize(code, NFKC)", "normalize(name, NFKC)"],
    "receiver_screen": ["normalize(name, NFKC)"],
}


def index(table: str, texts: list[str]) -> migrations.RunSQL:
    letters = ", ".join(f"array_to_tsvector(string_to_array({text}, NULL))" for text in texts)
    return migrations.RunSQL(
        f"CREATE INDEX {table}_search ON {table} USING gin ({letters})",
        f"DROP INDEX {table}_search",
    )


class Migration(migrations.Migration):
    dependencies = [("receiver", "0002_titles")]

    operations = [index(table, texts) for table, texts in TEXTS.items()]
