"""The cost of one invoice at 500 advertisers and at 5,000, on a throwaway private database."""

import io
import json
import time
from datetime import date

import django
from django.core.management import call_command
from throwaway import throwaway_home

RUNS = {date(2026, 4, 1): 500, date(2026, 5, 1): 5_000}


def sell(*, up_to: int, starts_on: date) -> None:
    from portal.db.locks import selling  # noqa: PLC0415
    from portal.models import Advertiser, Contract, Fee  # noqa: PLC0415 - after django.setup()

    with selling():
        advertisers = Advertiser.objects.bulk_create(
            Advertiser(code=f"A{n}", name=f"サンプル商事{n}", billing_email=f"a{n}@example.com")
            for n in range(Advertiser.objects.count(), up_to)
        )
        contracts = Contract.objects.bulk_create(
            Contract(code=each.code, advertiser=each, status="active", starts_on=starts_on)
            for each in advertisers
        )
        Fee.objects.bulk_create(
            Fee(contract=each, starts_on=starts_on, monthly_yen=30_000) for each in contracts
        )


def measure(month: date) -> str:
    out = io.StringIO()
    wall, cpu = time.perf_counter(), time.process_time()
    call_command("issue_invoices", month=f"{month:%Y-%m}", json=True, stdout=out)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    count = len(json.loads(out.getvalue())["invoices"])
    return f"{count} invoices: {wall / count * 1e3:.1f} ms each, {cpu / count * 1e3:.1f} ms of CPU"


def main() -> None:
    django.setup()
    from billing.models import Issuer  # noqa: PLC0415

    call_command("migrate", verbosity=0)
    Issuer.objects.create(name="サンプル掲示", address="見本町", email="billing@example.com")
    for month, advertisers in RUNS.items():
        sell(up_to=advertisers, starts_on=month)
        print(measure(month), flush=True)


if __name__ == "__main__":
    with throwaway_home():
        main()
