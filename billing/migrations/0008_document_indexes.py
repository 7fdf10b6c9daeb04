from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("billing", "0007_search_indexes")]

    operations = [
        migrations.AlterField(
            model_name="document",
            name="issued_on",
            field=models.DateField(verbose_name="issued on"),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(fields=["issued_on", "number"], name="document_in_order"),
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                fields=["kind"],
                include=("id", "total", "issued_on", "advertiser"),
                name="document_totals",
            ),
        ),
    ]
