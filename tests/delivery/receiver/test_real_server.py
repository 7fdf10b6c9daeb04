"""The API's limits behind the web server that `keiji serve` runs, which has limits of its own."""

import json

import httpx

from tests.helpers.servers import running
from tests.helpers.wire import KEY, make_batch, new_id


def test_the_web_server_lets_through_all_that_the_api_allows(keiji_env):
    body = json.dumps(make_batch()).encode().ljust(16 * 2**20)
    longest = {"placement_id": [new_id() for _ in range(100)], "limit": 5000, "after": "0" * 64}
    with (
        running("serve", env=keiji_env | {"PARTNER_API_KEYS": KEY}) as server,
        httpx.Client(base_url=f"{server.url}/api/partner/", trust_env=False, timeout=60) as client,
    ):
        client.headers["X-Partner-Key"] = KEY
        assert client.get("ledger", params=longest).status_code == 200
        assert client.post("deliveries", content=iter([body[:5], body[5:]])).status_code == 200
        assert client.post("deliveries", content=body).status_code == 200
        assert client.post("deliveries", content=body + b" ").status_code == 413
