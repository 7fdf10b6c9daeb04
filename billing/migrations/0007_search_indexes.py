"""Indexes on the letters of what searches read. `portal.db.search` says how they are used."""

from django.db import migrations

# Each table that grows with the company, and its texts as searches fold them.
TEXTS = {
    "billing_document": ["normalize(number, NFKC)", "normalize((recipient -> 'name')::text, NFKC)"],
    "billing_payment": ["normalize(reference, NFKC)"],
    "billing_deposit": ["normalize(payer, NFKC)", "normalize(remark, NFKC)"],
    "billing_payername": ["normalize(name, NFKC)"],
    "billing_charge": ["normalize(description, NFKC)"],
    "billing_quote": ["normalize(number, NFKC)"],
}


def index(table: str, texts: list[str]) -> migrations.RunSQL:
    letters = ", ".join(f"array_to_tsvector(string_to_array({text}, NULL))" for text in texts)
    return migrations.RunSQL(
        f"CREATE INDEX {table}_search ON {table} USING gin ({letters})",
        f"DROP INDEX {table}_search",
    )


class Migration(migrations.Migration):
    dependencies = [("billing", "0006_quotes")]

    operations = [index(table, texts) for table, texts in TEXTS.items()]
