"""The customers of the soak, and what their operator does meanwhile."""

import http.client
import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import Any

import psycopg

from harness import ADMIN_KEY, Daemon, time_from_now

from .group import Group, Load, Shape
from .ledger import now
from .rig import Rig

STEP_SECONDS = 0.5  # between two chores, and between two transactions that publish
PATIENCE_SECONDS = 300

_EVENTS_A_TRANSACTION = 10
_PUBLISH = """
    SELECT hookd.publish(tenant, 'soak', data)
      FROM unnest(%s::text[], %s::text[]) AS events (tenant, data)"""


class Session:
    """An application's connection. A new one each time would cost more than the traffic."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._connection = psycopg.connect(url, autocommit=True)

    def run(self, query: str, params: list[object] | None = None) -> list[Any]:
        """Gives no rows if a fault has cut it off."""
        try:
            if self._connection.closed:
                self._connection = psycopg.connect(self._url, autocommit=True)
            return self._connection.execute(query, params).fetchall()
        except psycopg.OperationalError:
            return []

    def close(self) -> None:
        self._connection.close()


class Customers:
    """Groups of every kind. `gap` is the time between two faults."""

    def __init__(self, rig: Rig, hookd: Daemon, gap: float) -> None:
        self._rig = rig
        self._api = hookd.api
        self.statuses: Counter[int] = Counter()
        self.done: Counter[str] = Counter()  # chores that may fail without an error
        self.events_left_by_erasures = 0
        self._stay = 4 * gap  # long enough for some of a tenant's history to be archived
        self._staying: deque[tuple[float, str]] = deque()  # since when, and who
        self.erasures: dict[str, str] = {}  # the tenants of those not yet seen to be done
        self.rate = _EVENTS_A_TRANSACTION / STEP_SECONDS

        def add(shape: Shape, load: Load, **fields: object) -> Group:
            group = rig.add_group(shape, **fields)
            group.start_publishing(load, ADMIN_KEY, [int(hookd.url.rpartition(":")[2])])
            self.rate += load.rate
            return group

        def load(rate: int, **more: Any) -> Load:
            return Load(rate=rig.scaled(rate), connections=4, **more)

        giving_up = {"retry_schedule": ["1s"], "retry_window": f"{round(gap)}s"}
        self._healthy = add(Shape(tenants=10), load(10))
        add(Shape(tenants=10, fanout=2), load(60, batch=30))
        add(Shape(tenants=10, https=True), load(120, batch=40, keyed=True))
        self.flapping = add(Shape(tenants=4, https=True), load(4, keyed=True))
        self._failing = add(Shape(tenants=2), load(2), **giving_up)
        self._hanging = add(Shape(tenants=2, https=True), load(2), timeout="1s", **giving_up)
        add(Shape(tenants=4), load(10, svix=True), format="data", signature="svix")
        self.limited = add(Shape(tenants=1), load(10))
        limits = {"publish_rate": rig.scaled(5), "rate_limit": 20, "max_concurrency": 2}
        self._api.put(f"/v1/tenants/{self.limited.tenant(0)}/limits", limits).expect(200)
        self._in_sql = rig.add_group(Shape(tenants=2))
        self._failing.answer(status=500)
        self._hanging.hang()

    def publish_in_sql(self, session: Session) -> None:
        """Keeps the ledger as the generator does."""
        group, ledger = self._in_sql, self._in_sql.ledger
        sequences = range(ledger.published, ledger.published + _EVENTS_A_TRANSACTION)
        ledger.published = sequences.stop
        tenants = [group.tenant(n % group.shape.tenants) for n in sequences]
        stamps = [f'{{"stamp":"{n:08x}{0:016x}"}}' for n in sequences]
        if session.run(_PUBLISH, [tenants, stamps]):
            ledger.accept_latency[sequences.start : sequences.stop] = [1] * len(sequences)
            ledger.accepted += len(sequences)

    def chores(self) -> Iterator[Callable[[], object]]:
        tenant = self._healthy.tenant(0)
        return itertools.cycle(
            [
                lambda: self._call("GET", "/v1/events", tenant=tenant),
                lambda: self._call("GET", "/v1/deliveries", status="pending"),
                lambda: self._call("GET", "/v1/attempts", tenant=tenant),
                lambda: self._call("GET", "/v1/dead-letters"),
                lambda: self._call("GET", "/v1/stats"),
                lambda: self._call("GET", "/metrics"),
                lambda: self._call("GET", f"/api/v1/app/{tenant}/msg"),
                lambda: self._call("GET", "/v1/endpoints", order="lag"),
                lambda: self._read_old_history(tenant),
                self._churn,
                self._erase,
            ]
        )

    def flap(self) -> None:
        self.flapping.answer(status=503 if self.flapping.ledger.reply_status == 200 else 200)

    def replay(self) -> None:
        """One that ends at once, one that waits for a failing receiver, and one withdrawn."""
        running = self._call("GET", "/v1/replays", status="running")
        for earlier in running["data"] if running else []:
            self._call("DELETE", f"/v1/replays/{earlier['id']}")
        recent = {"select": "all", "since": time_from_now(-5)}
        self._call("POST", "/v1/replays", {"tenant": self._healthy.tenant(0)} | recent)
        self._call("POST", "/v1/replays", {"tenant": self._failing.tenant(0)})
        self._withdraw_a_replay()

    def recover(self) -> None:
        """Mends every receiver, and has the dead letters sent again."""
        for group in (self.flapping, self._failing, self._hanging):
            group.answer()
            for endpoint in group.endpoint_ids:
                mended = {"retry_schedule": None, "retry_window": None, "timeout": None}
                self._api.change_endpoint({"id": endpoint}, status="active", **mended)
        self._erase_those_from_before(now())
        self._rig.wait(PATIENCE_SECONDS, until=lambda: self.follow_erasures() or not self.erasures)
        self._rig.wait(PATIENCE_SECONDS, until=self._is_queue_empty)
        for group in (self._failing, self._hanging):
            for endpoint in group.endpoint_ids:
                self._api.post("/v1/replays", {"endpoint_id": endpoint}).expect(202)

    def _is_queue_empty(self) -> bool:
        return not self._rig.database.sql("SELECT FROM hookd.queue LIMIT 1")

    def _withdraw_a_replay(self) -> None:
        if replay := self._call("POST", "/v1/replays", {"tenant": self._hanging.tenant(0)}):
            self._rig.wait(1)
            path = f"/v1/replays/{replay['id']}"
            if withdrawn := self._call("DELETE", path, withdraw="true"):
                self.done["deliveries withdrawn"] += withdrawn["withdrawn"]

    def _read_old_history(self, tenant: str) -> None:
        until = time_from_now(-self._stay)
        page = self._call("GET", "/v1/events", tenant=tenant, until=until)
        self.done["old events read"] += len(page["data"]) if page else 0

    def _erase(self) -> None:
        """A new tenant publishes, and the tenants that have stayed long enough are erased."""
        tenant = f"leaving-{self.statuses.total()}"
        self._call("POST", "/v1/endpoints", {"tenant": tenant, "pull": True, "event_types": ["a"]})
        events = [self._api.event(tenant=tenant, type=each) for each in "aabbbb"]
        if self._call("POST", "/v1/events/batch", events):
            self._staying.append((now(), tenant))
        self.follow_erasures()
        self._erase_those_from_before(now() - self._stay)

    def _erase_those_from_before(self, moment: float) -> None:
        while self._staying and self._staying[0][0] < moment:
            _, tenant = self._staying[0]
            if not (erasure := self._call("DELETE", f"/v1/tenants/{tenant}", erase="true")):
                return
            self.erasures[erasure["id"]] = tenant
            self._staying.popleft()

    def follow_erasures(self) -> None:
        for name, tenant in list(self.erasures.items()):
            erasure = self._call("GET", f"/v1/erasures/{name}")
            done = erasure and erasure["status"] == "done"
            if done and (left := self._call("GET", "/v1/events", tenant=tenant)):
                self.events_left_by_erasures += len(left["data"])
                self.done["tenants erased"] += 1
                del self.erasures[name]

    def _churn(self) -> None:
        """A new tenant's endpoint fails, is changed, and goes. hookd itself is its receiver."""
        tenant = f"passing-{self.statuses.total()}"
        fields = {"url": f"{self._rig.senders[0].url}/nowhere", "retry_schedule": ["1s"]}
        if made := self._call("POST", "/v1/endpoints", {"tenant": tenant} | fields):
            path = f"/v1/endpoints/{made['id']}"
            self._call("POST", f"{path}/test")
            self._call("POST", f"{path}/secret/rotate")
            self._call("PATCH", path, {"headers": {"x-tenant": tenant}, "rate_limit": 5})
            self._call("DELETE", f"/v1/tenants/{tenant}")

    def _call(self, method: str, path: str, body: object = None, **query: str) -> Any:
        """Gives the JSON of a success."""
        try:
            response = self._api.request(method, path, body, **query)
        except (OSError, http.client.HTTPException):
            self.statuses[0] += 1
            return None
        self.statuses[response.status] += 1
        return response.json if response.status < 300 and path != "/metrics" else None
