-- What hookd keeps too: every event and every attempt, indexed so that they can be listed.

CREATE TABLE endpoints (
    id     int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant text NOT NULL,
    url    text NOT NULL,
    secret bytea NOT NULL
);

CREATE TABLE events (
    id     uuid PRIMARY KEY,
    tenant text NOT NULL,
    type   text NOT NULL,
    body   text NOT NULL
);
CREATE INDEX ON events (tenant, id);

CREATE TABLE attempts (
    event_id    uuid NOT NULL,
    endpoint_id int NOT NULL,
    number      int NOT NULL,
    started_at  timestamptz NOT NULL,
    duration_ms int NOT NULL,
    status_code int,
    response    text NOT NULL,
    PRIMARY KEY (event_id, endpoint_id, number)
);
CREATE INDEX ON attempts (endpoint_id, event_id);
