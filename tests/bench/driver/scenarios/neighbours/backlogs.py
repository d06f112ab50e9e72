"""The neighbour has a great backlog replayed, purged or changed."""

from ...bystander import Bystander
from ...figures import NONE, at_least, under
from ...ledger import now
from ...rig import Rig
from ..registry import scenario
from .filling import fill_queue, fill_retries
from .neighbour import add_neighbour, change_all


@scenario()
def stuck_replays(rig: Rig) -> None:
    """Ten replays over 1,000 paused endpoints, while a third tenant replays 500 events."""
    bystander = Bystander(rig)
    api = bystander.hookd.api
    neighbour, third = (
        add_neighbour(rig, 1000, status="disabled"),
        add_neighbour(rig, status="disabled"),
    )
    rig.publish(neighbour, 100)
    rig.publish(third, 500)
    change_all(rig, neighbour, status="paused")
    change_all(rig, third, status="active")
    with bystander.watching():
        for _ in range(10):
            api.post("/v1/replays", {"tenant": neighbour.tenant(0)}).expect(202)
        started = now()
        api.post("/v1/replays", {"tenant": third.tenant(0)}).expect(202)
        rig.wait(60, until=lambda: third.owed <= 0)
        rig.report("the third tenant's replay", now() - started, "s", under(5))


@scenario()
def purges(rig: Rig) -> None:
    """500,000 deliveries of 100 paused endpoints are purged."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, 100, status="paused")
    fill_queue(rig, neighbour, 5000)
    api = bystander.hookd.api
    with bystander.watching():
        body = {"tenant": neighbour.tenant(0), "select": "pending"}
        path = f"/v1/purges/{api.post('/v1/purges', body).expect(202)['id']}"
        rig.wait(120, until=lambda: api.get(path).json["status"] == "done")
    wanted = 5000 * neighbour.shape.endpoints
    rig.report("deliveries purged", api.get(path).json["queued"], "", at_least(wanted))


@scenario()
def retries_forward(rig: Rig) -> None:
    """An endpoint with 1,000,000 waiting retries is resumed."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, status="paused", max_concurrency=200)
    count = fill_retries(rig, neighbour)
    with bystander.watching():
        started = now()
        change_all(rig, neighbour, status="active")
        rig.wait(1200, until=lambda: neighbour.ledger.succeeded >= count)
        rig.report("retries delivered", neighbour.ledger.succeeded, "", at_least(count))
        rig.report("retries a second", neighbour.ledger.succeeded / (now() - started))


@scenario()
def replay_withdrawn(rig: Rig) -> None:
    """A replay is withdrawn when 1,000,000 of its deliveries are waiting for their retries."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig)
    api = bystander.hookd.api
    replay = api.post("/v1/replays", {"endpoint_id": neighbour.endpoint_ids[0]}).expect(202)
    path = f"/v1/replays/{replay['id']}"
    count = fill_retries(rig, neighbour)
    with bystander.watching():
        started = now()
        api.delete(path, withdraw="true").expect(200)
        rig.report("the answer", now() - started, "s", under(3))
        rig.wait(1200, until=lambda: api.get(path).json["waiting"] == 0)
        rig.report("deliveries put back", api.get(path).json["withdrawn"], "", at_least(count))
        rig.report("put back a second", count / (now() - started))


@scenario()
def locked_row(rig: Rig) -> None:
    """An outside transaction locks a claimed row, and its endpoint, as its request is answered."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig)
    neighbour.answer(after=2)
    with rig.database.connect() as outsider, bystander.watching():
        rig.publish(neighbour, 1)
        rig.wait(10, until=lambda: neighbour.ledger.held > 0)
        locked = 0
        for table in ["queue", "endpoints"]:
            query = f"SELECT 1 FROM hookd.{table} WHERE tenant = %s FOR UPDATE"
            locked += outsider.execute(query, [neighbour.tenant(0)]).rowcount
        rig.report("rows locked", locked, "", at_least(2))


@scenario()
def unknown_outcomes(rig: Rig) -> None:
    """An endpoint with 250,000 unknown outcomes is paused, resumed, repointed and deleted."""
    bystander = Bystander(rig)
    neighbour = add_neighbour(rig, guarantee="reconcile")
    fill_queue(rig, neighbour, rig.scaled(250_000), unresolved=True)
    api, path = bystander.hookd.api, f"/v1/endpoints/{neighbour.endpoint_ids[0]}"
    changes = [{"status": "paused"}, {"status": "active"}, {"url": api.get(path).json["url"] + "0"}]
    with bystander.watching():
        refused = 0
        for change in [*changes, None]:
            refused += api.request("PATCH" if change else "DELETE", path, change).status >= 300
            rig.wait(rig.options.seconds / 5)
        rig.report("neighbour's changes refused", refused, "", NONE)
