"""Sample data. `company` loads the demo, and `tour` guides its visitor."""

from billing.models import Issuer


def add_sample_issuer() -> None:
    """An issuer that is already there is left as it is."""
    Issuer.objects.get_or_create(
        defaults={
            "name": "サンプル掲示株式会社",
            "registration_number": "T5835678256246",
            "postal_code": "100-0001",
            "address": "東京都千代田区見本町1-2-3",
            "phone": "03-0000-0000",
            "email": "billing@example.com",
            "bank_account": "サンプル銀行 見本支店 普通 0000000 サンプルケイジ(カ",
        }
    )
