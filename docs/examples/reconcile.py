"""A receiver for the guarantee `reconcile`. Needs DATABASE_URL, with sql/receiver/inbox.sql in it.

Give its address as both the endpoint's `url` and its `reconcile_url`.
"""

import os
from urllib.parse import parse_qs, urlsplit

import psycopg
from serving import Reply, Request, serve

SCHEMA = """
    CREATE TABLE IF NOT EXISTS charges (
        id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        order_id bigint NOT NULL
    )
"""


def handle(request: Request) -> Reply:
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:  # commits as the block ends
        [(status, result_id)] = db.execute(
            "SELECT * FROM webhook_inbox_accept(%s, %s)", [request.event_id, request.attempt]
        )
        if status == "new":
            order = request.event["data"]["id"]
            [(charge,)] = db.execute(
                "INSERT INTO charges (order_id) VALUES (%s) RETURNING id", [order]
            )
            result_id = f"charge_{charge}"
            db.execute("SELECT webhook_inbox_set_result(%s, %s)", [request.event_id, result_id])
    return Reply(409 if status == "refused" else 200, result_id)


def look_up(request: Request) -> Reply:
    query = parse_qs(urlsplit(request.target).query)
    if query.get("event_id") != [request.event_id]:  # the signature covers the header alone
        return Reply(400)
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        [(answer,)] = db.execute(
            "SELECT webhook_inbox_look_up(%s, %s)", [request.event_id, int(query["attempt"][0])]
        )
    return Reply(200, body=answer)


if __name__ == "__main__":
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        db.execute(SCHEMA)
    serve(POST=handle, GET=look_up)
