"""What the examples share: an HTTP server that lets only genuine requests reach a handler.

It reads WEBHOOK_SECRET, and PORT (default 8080). In your own service, this is your web framework.
"""

import json
import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from standardwebhooks import Webhook

MAX_BODY_SIZE = 2 * 1024 * 1024


@dataclass
class Request:
    event_id: str
    attempt: int
    target: str  # the path and query
    event: Any  # the body as JSON; None for a look-up


@dataclass
class Reply:
    status: int
    result_id: str | None = None
    body: dict[str, Any] = field(default_factory=dict)


Handler = Callable[[Request], Reply]


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # hookd sends many requests at once
    webhook: Webhook
    handlers: dict[str, Handler]


class Exchange(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def answer(self) -> Reply:
        size = self.headers.get("content-length", "0")
        if not size.isdecimal() or int(size) > MAX_BODY_SIZE:
            return Reply(413)
        body = self.rfile.read(int(size))
        try:
            # Over the bytes as they came, and before anything looks at the id.
            self.server.webhook.verify(body, dict(self.headers), json_parse=False)
        except Exception:  # a malformed header raises more than WebhookVerificationError
            return Reply(401)
        if self.command not in self.server.handlers:
            return Reply(405)
        try:
            attempt = int(self.headers["hookd-attempt"])
            event = json.loads(body) if body else None
            request = Request(self.headers["webhook-id"], attempt, self.path, event)
            return self.server.handlers[self.command](request)
        except Exception:
            traceback.print_exc()
            return Reply(500)

    def do_POST(self) -> None:
        reply = self.answer()
        body = json.dumps(reply.body).encode()
        self.send_response(reply.status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        if reply.result_id:
            self.send_header("hookd-result-id", reply.result_id)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


def serve(**handlers: Handler) -> None:
    """Serves for ever, with a handler for each method: serve(POST=handle)."""
    server = Server(("127.0.0.1", int(os.environ.get("PORT", "8080"))), Exchange)
    server.webhook = Webhook(os.environ["WEBHOOK_SECRET"])
    server.handlers = handlers
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
