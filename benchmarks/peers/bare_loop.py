"""Claims, upserts and marks ready-made payloads, with no validation, lease or attempt record."""

import os

import psycopg
from posting import payloads
from pydantic_core import from_json, to_json
from starting_line import on_the_clock

CREATE = """
    CREATE TABLE job (id bigserial PRIMARY KEY, payload text, done bool DEFAULT false);
    CREATE INDEX ON job (id) WHERE NOT done
"""
CLAIM = "SELECT id, payload FROM job WHERE NOT done ORDER BY id LIMIT 500 FOR UPDATE SKIP LOCKED"
MARK = "UPDATE job SET done = true WHERE id = ANY(%s)"

# The key and the other columns of each table, in the order in which rows_of gives them.
TABLES = {
    "advertiserrecord": ("id", "version name industry status"),
    "contractrecord": ("id", "version advertiser_id monthly_fee started_at ended_at"),
    "contractschool": ("contract_id school_id", ""),
    "placementrecord": ("id", "revision contract_id received_at"),
    "placementschool": ("placement_id school_id", ""),
    "ad": (
        "portal_placement_id school_id",
        (
            "media_type asset_fetch_url duration_sec display_order starts_at ends_at title caption "
            "link_url"
        ),
    ),
}
AD_FIELDS = [
    "portalPlacementId",
    "v2SchoolId",
    "mediaType",
    "assetFetchUrl",
    "durationSec",
    "displayOrder",
    "startsAt",
    "endsAt",
    "title",
    "caption",
    "linkUrl",
]


def rows_of(item: dict) -> dict[str, list[tuple]]:
    advertiser, contract, ads = (item["delivery"][k] for k in ("advertiser", "contract", "ads"))
    company, contract_id = advertiser["portalCompanyId"], contract["portalContractId"]
    about = (advertiser[name] for name in ("version", "companyName", "industry", "status"))
    terms = (contract[name] for name in ("monthlyFeeJpy", "startedAt", "endedAt"))
    return {
        "advertiserrecord": [(company, *about)],
        "contractrecord": [(contract_id, contract["version"], company, *terms)],
        "contractschool": [(contract_id, ad["v2SchoolId"]) for ad in ads],
        "placementrecord": [(item["placement_id"], item["revision"], contract_id, "now")],
        "placementschool": [(item["placement_id"], ad["v2SchoolId"]) for ad in ads],
        "ad": [tuple(ad[name] for name in AD_FIELDS) for ad in ads],
    }


def upsert(connection: psycopg.Connection, table: str, rows: list[tuple]) -> None:
    key, others = (names.split() for names in TABLES[table])
    columns = key + others
    changes = ", ".join(f"{name} = excluded.{name}" for name in others)
    connection.execute(
        f"""
        INSERT INTO receiver_{table} ({", ".join(columns)})
        SELECT {", ".join(columns)} FROM json_populate_recordset(NULL::receiver_{table}, %s)
        ON CONFLICT ({", ".join(key)}) DO {f"UPDATE SET {changes}" if others else "NOTHING"}
        """,
        [to_json([dict(zip(columns, row, strict=True)) for row in rows]).decode()],
    )


def main() -> None:
    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        connection.execute(CREATE)
        with connection.cursor().copy("COPY job (payload) FROM STDIN") as copy:
            for payload in payloads():
                copy.write_row([payload.decode()])
        connection.execute("ANALYZE job")
        # As Keiji has them. The receiver's tables were analysed while empty.
        connection.execute("SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off")
        connection.commit()
        with on_the_clock():
            while jobs := dict(connection.execute(CLAIM).fetchall()):
                items = [rows_of(from_json(payload)) for payload in jobs.values()]
                for table in TABLES:
                    upsert(connection, table, [row for item in items for row in item[table]])
                connection.execute(MARK, [list(jobs)])
                connection.commit()


if __name__ == "__main__":
    main()
