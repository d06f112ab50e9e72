"""Idempotent by a unique constraint in PostgreSQL. Needs DATABASE_URL.

The effect is one row, and it carries the event's id. A concurrent copy waits for the first to
commit, and then inserts nothing.
"""

import os

import psycopg
from serving import Reply, Request, serve

SCHEMA = """
    CREATE TABLE IF NOT EXISTS receipts (
        id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        event_id text NOT NULL UNIQUE,
        order_id bigint NOT NULL
    )
"""


def handle(request: Request) -> Reply:
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:  # commits as the block ends
        db.execute(
            "INSERT INTO receipts (event_id, order_id) VALUES (%s, %s)"
            " ON CONFLICT (event_id) DO NOTHING",
            [request.event_id, request.event["data"]["id"]],
        )
        [(receipt,)] = db.execute("SELECT id FROM receipts WHERE event_id = %s", [request.event_id])
    return Reply(200, f"receipt_{receipt}")


if __name__ == "__main__":
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        db.execute(SCHEMA)
    serve(POST=handle)
