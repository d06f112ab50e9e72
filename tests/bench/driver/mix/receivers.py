"""Customers' receivers that mostly work, and write down what they really did."""

import json
import random
import threading
from collections import defaultdict
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

from harness import CLOSE, Reply, Request
from harness.gateways import TokenServer, bearer

from ..ledger import now
from .journal import Effect, Endpoint, Visit
from .publishers import Daemons

_ODDS = {Effect.CONFIRMED: 92, Effect.PROCESSED: 2, Effect.DROPPED: 2, Effect.REFUSED: 4}
_LONGEST_WORK = 0.1  # seconds
_RECEIPT_LISTS = {Effect.CONFIRMED: "delivered", Effect.REFUSED: "failed"}


class Inbox:
    """What one endpoint has been sent. Only one thread may use it."""

    def __init__(self, endpoint: Endpoint, chance: random.Random) -> None:
        self.endpoint = endpoint
        self._chance = chance
        self._visits: dict[str, list[Visit]] = defaultdict(list)  # by event id
        self._disowned: dict[str, int] = defaultdict(int)  # the last attempt that is, by event id

    def take(self, headers: dict[str, str], body: str | bytes, seconds: float) -> Effect:
        """An attempt that comes after it was disowned is refused, as the manual's inbox does."""
        event_id, attempt = headers["webhook-id"], int(headers["hookd-attempt"])
        [effect] = self._chance.choices(list(_ODDS), list(_ODDS.values()))
        if attempt <= self._disowned.get(event_id, 0):
            effect = Effect.REFUSED
        at = now()
        visit = Visit(self._number_in(json.loads(body)), attempt, effect, at, at + seconds)
        self._visits[event_id].append(visit)
        self.endpoint.visits.append(visit)
        return effect

    def has_processed(self, event_id: str, attempt: int) -> bool:
        """If not, it disowns the attempts so far, and so asks for a repeat."""
        visits = self._visits[event_id]
        if any(visit.processed for visit in visits):
            return True
        self._disowned[event_id] = max(self._disowned[event_id], attempt)
        for visit in visits:
            if visit.attempt <= attempt:
                visit.disowned_at = min(visit.disowned_at, now())
        return False

    def _number_in(self, body: dict) -> int:
        if "template" in self.endpoint.features:
            return body["order"]["number"]
        return (body if "svix" in self.endpoint.features else body["data"])["n"]


class Pushed:
    """A script for a `Receiver`. A request's path is its inbox's number."""

    def __init__(self, tokens: TokenServer, chance: random.Random) -> None:
        self.inboxes: list[Inbox] = []
        self.malformed = 0
        self._tokens = tokens
        self._chance = chance

    def __call__(self, request: Request) -> Reply:
        target = urlsplit(request.target)
        try:
            inbox = self.inboxes[int(target.path[1:])]
            if "oauth2" in inbox.endpoint.features and bearer(request) not in self._tokens.good:
                raise ValueError("not a token that was issued")
            if request.method == "GET":
                return self._look_up(inbox, dict(parse_qsl(target.query)))
            return self._deliver(inbox, request)
        except (LookupError, ValueError):
            self.malformed += 1
            return Reply(400)

    def _look_up(self, inbox: Inbox, query: dict[str, str]) -> Reply:
        processed = inbox.has_processed(query["event_id"], int(query["attempt"]))
        return Reply(body={"status": "processed" if processed else "not_received"})

    def _deliver(self, inbox: Inbox, request: Request) -> Reply:
        seconds = self._chance.uniform(0, _LONGEST_WORK)
        effect = inbox.take(request.headers, request.body, seconds)
        if effect is Effect.CONFIRMED:
            reply = Reply(200)
        elif effect is Effect.REFUSED:
            refusals = [503, 401] if "oauth2" in inbox.endpoint.features else [503]
            reply = Reply(self._chance.choice(refusals))
        else:
            reply = self._chance.choice([Reply(500), CLOSE])
        return replace(reply, delay=seconds)


def pull(inbox: Inbox, daemons: Daemons, stopping: threading.Event) -> None:
    """Where it has no clear answer, it lets the lease run out."""
    path = f"/v1/endpoints/{inbox.endpoint.id}"
    while not stopping.wait(0.1):
        pulled = daemons.call("POST", f"{path}/pull", {"limit": 50, "wait": "1s", "lease": "2s"})
        receipts = defaultdict(list)
        for delivery in pulled.json["data"] if pulled else []:
            effect = inbox.take(delivery["headers"], delivery["body"], 0)
            if effect in _RECEIPT_LISTS:
                receipts[_RECEIPT_LISTS[effect]].append(delivery["receipt"])
        if receipts:
            daemons.call("POST", f"{path}/ack", receipts)
        if "resolved" in inbox.endpoint.features:
            _resolve(inbox, daemons)


def _resolve(inbox: Inbox, daemons: Daemons) -> None:
    """As a person would, after looking in the inbox."""
    query = {"endpoint_id": inbox.endpoint.id, "status": "needs_reconciliation"}
    unknown = daemons.call("GET", "/v1/deliveries", **query)
    for delivery in unknown.json["data"] if unknown else []:
        count = delivery["attempt_count"]
        resolution = "delivered" if inbox.has_processed(delivery["event_id"], count) else "resend"
        body = {"resolution": resolution, "attempt_count": count}
        daemons.call("POST", f"/v1/deliveries/{delivery['id']}/resolve", body)
