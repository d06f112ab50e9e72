"""Idempotent by a state machine in PostgreSQL. Needs DATABASE_URL.

An order takes each step once, and only from the step before. No event id is kept, so nothing
expires, and a fact that was published twice under two ids still counts once.
"""

import os

import psycopg
from serving import Reply, Request, serve

STEPS = {"order.created": 1, "order.paid": 2, "order.shipped": 3}

SCHEMA = """
    CREATE TABLE IF NOT EXISTS orders (id bigint PRIMARY KEY, step integer NOT NULL DEFAULT 0);
    CREATE TABLE IF NOT EXISTS mails (order_id bigint NOT NULL, subject text NOT NULL);
"""


def handle(request: Request) -> Reply:
    kind = request.event["type"]
    if kind not in STEPS:
        return Reply(200)
    order, step = request.event["data"]["id"], STEPS[kind]
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:  # commits as the block ends
        db.execute("INSERT INTO orders (id) VALUES (%s) ON CONFLICT DO NOTHING", [order])
        [(reached,)] = db.execute("SELECT step FROM orders WHERE id = %s FOR UPDATE", [order])
        if step <= reached:
            return Reply(200, body={"ignored": "the order is past this step"})
        if step > reached + 1:
            # hookd tries again later, when the missing event may have come.
            return Reply(409, body={"refused": "an earlier step is missing"})
        db.execute("UPDATE orders SET step = %s WHERE id = %s", [step, order])
        db.execute("INSERT INTO mails VALUES (%s, %s)", [order, kind])  # the effect
    return Reply(200)


if __name__ == "__main__":
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        db.execute(SCHEMA)
    serve(POST=handle)
