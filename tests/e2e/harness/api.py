"""A client of hookd's API."""

import functools
import http.client
import json
import select
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from urllib.parse import urlencode, urlsplit

from .waiting import TIMEOUT, wait_until

ADMIN_KEY = "test-admin-key-0123456789abcdefghijklmnop"


def parse_time(text):
    """Unix seconds from a time as the API writes it."""
    assert text.endswith("Z"), text
    return datetime.fromisoformat(text[:-1] + "+00:00").timestamp()


def time_from_now(seconds):
    return (datetime.now(timezone.utc) + timedelta(seconds=seconds)).isoformat()


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body.decode()) if self.body else None

    def expect(self, status):
        """Asserts the status, and gives the JSON."""
        __tracebackhide__ = True
        assert self.status == status, self.body[:2000]
        return self.json

    def problem(self, status, code=None, **members):
        """Asserts a refusal, with members such as `field` or `index`, and gives its `detail`."""
        __tracebackhide__ = True
        problem = self.expect(status)
        assert self.headers.get_content_type() == "application/problem+json"
        assert problem["code"] and problem["detail"], problem
        expected = members | ({"code": code} if code else {})
        assert {name: problem.get(name) for name in expected} == expected, problem
        return problem["detail"]


class Api:
    """Keeps one connection alive for each thread that uses it.

    `get`, `post`, `put`, `patch` and `delete` give a `Response`, whatever its status. The other
    methods assert success and give JSON. `url` is a string, or a function that gives one.
    """

    def __init__(self, url, key=ADMIN_KEY, tenant="acme", tls=None):
        self.key = key
        self.tenant = tenant
        self._url = url if callable(url) else lambda: url
        self._tls = tls
        self._connections = {}

    def request(self, method, path, body=None, headers=None, **query):
        """A `body` of bytes or text goes as it is; anything else goes as JSON."""
        if not isinstance(body, (bytes, str, type(None))):
            body = json.dumps(body)
        if isinstance(body, str):
            body = body.encode()
        if query:
            path += "?" + urlencode(query)
        defaults = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        if body is not None:
            defaults["Content-Type"] = "application/json"
        connection = self._connection()
        try:
            connection.request(method, path, body, defaults | (headers or {}))
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        except BaseException:
            connection.close()
            raise

    get = functools.partialmethod(request, "GET")
    post = functools.partialmethod(request, "POST")
    put = functools.partialmethod(request, "PUT")
    patch = functools.partialmethod(request, "PATCH")
    delete = functools.partialmethod(request, "DELETE")

    def pages(self, path, **query):
        """Yields the rows of each page of a list."""
        while True:
            page = self.get(path, **query).expect(200)
            yield page["data"]
            if page["next_cursor"] is None:
                return
            query["cursor"] = page["next_cursor"]

    def list(self, path, **query):
        """The rows of all pages, newest first."""
        return [row for page in self.pages(path, **{"limit": 500} | query) for row in page]

    def event(self, data=None, **fields):
        """The body of a valid event."""
        data = {} if data is None else data
        return {"tenant": self.tenant, "type": "order.paid", "data": data} | fields

    def publish(self, data=None, **fields):
        """Gives the new event's id."""
        return self.post("/v1/events", self.event(data, **fields)).expect(202)["event_id"]

    def publish_many(self, count, **fields):
        """Publishes events with the data {"n": 0}, {"n": 1}... in batches, and gives their ids."""
        events = [self.event({"n": n}) | fields for n in range(count)]
        batches = [events[start : start + 1000] for start in range(0, count, 1000)]
        replies = [self.post("/v1/events/batch", batch).expect(202) for batch in batches]
        return [result["event_id"] for reply in replies for result in reply["data"]]

    def create_endpoint(self, url, **fields):
        return self.post("/v1/endpoints", {"tenant": self.tenant, "url": url} | fields).expect(201)

    def endpoint(self, endpoint):
        """Reads an endpoint again."""
        return self.get(f"/v1/endpoints/{endpoint['id']}").expect(200)

    def change_endpoint(self, endpoint, **fields):
        return self.patch(f"/v1/endpoints/{endpoint['id']}", fields).expect(200)

    def deliveries(self, **filters):
        return self.list("/v1/deliveries", **filters)

    def delivery(self, event_id, **filters):
        """The event's only delivery; `endpoint_id` picks one of several."""
        [delivery] = self.deliveries(event_id=event_id, **filters)
        return delivery

    def attempts(self, **filters):
        """Oldest first, as a story is told."""
        return self.list("/v1/attempts", **filters)[::-1]

    def wait_for_delivery(self, event_id, status, timeout=TIMEOUT, **fields):
        """Waits until a delivery of the event has this status and these fields, and gives it."""
        __tracebackhide__ = True
        wanted = {"status": status} | fields

        def find():
            found = self.deliveries(event_id=event_id)
            matching = [delivery for delivery in found if wanted.items() <= delivery.items()]
            assert matching, str(found)
            return matching[0]

        return wait_until(find, f"a delivery with {wanted}", timeout)

    def wait_for_deliveries(self, count, status, timeout=TIMEOUT, **filters):
        """Waits until at least `count` deliveries have this status, and gives them."""
        return self._wait_for_rows(count, timeout, self.deliveries, status=status, **filters)

    def wait_for_attempts(self, count, timeout=TIMEOUT, **filters):
        """Waits until at least `count` attempts are recorded, and gives them, oldest first."""
        return self._wait_for_rows(count, timeout, self.attempts, **filters)

    def close(self):
        while self._connections:
            self._connections.popitem()[1].close()

    def _wait_for_rows(self, count, timeout, fetch, **filters):
        __tracebackhide__ = True

        def enough():
            rows = fetch(**filters)
            found = len(rows)
            assert found >= count
            return rows

        return wait_until(enough, f"{count} {fetch.__name__} with {filters}", timeout)

    def _connection(self):
        url = urlsplit(self._url())
        key = (threading.get_ident(), url)
        if key not in self._connections:
            self._connections[key] = (
                http.client.HTTPSConnection(url.netloc, timeout=TIMEOUT, context=self._tls)
                if url.scheme == "https"
                else http.client.HTTPConnection(url.netloc, timeout=TIMEOUT)
            )
        connection = self._connections[key]
        if connection.sock and _closed_by_peer(connection.sock):
            connection.close()
        return connection


def _closed_by_peer(idle_socket):
    poll = select.poll()
    poll.register(idle_socket, select.POLLIN)
    return bool(poll.poll(0))
