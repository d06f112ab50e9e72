-- Whoever changes something worth an alert only appends a notice, in the same transaction.
-- hookd.raise_alerts() takes them from here.

CREATE TABLE hookd.notices (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    endpoint_id   bigint NOT NULL,
    at            timestamptz NOT NULL DEFAULT clock_timestamp(),
    type          text NOT NULL, -- of the event; or 'gone', a 410 that is to disable the endpoint
    failing_since timestamptz,
    last_error    text,
    reason        text,          -- why it was disabled
    count         bigint,        -- these two are for notices about deliveries
    event_ids     uuid[]
) WITH (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX notices_gone ON hookd.notices (id) WHERE type = 'gone';
