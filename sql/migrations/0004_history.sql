-- Events, and what became of them.
--
-- All three tables are split the same way. A row goes to the partition of the day on which its event
-- was accepted, so that retention drops a day whole. A row that must outlive its day, or whose day
-- has no partition, is "kept" instead: a write always has somewhere to go.

CREATE TYPE hookd.event_id_range AS RANGE (subtype = uuid);

-- The days whose partitions take writes.
CREATE TABLE hookd.days (
    day date PRIMARY KEY,
    ids hookd.event_id_range NOT NULL
);

-- A writer sets kept = NOT event_id <@ (SELECT ids FROM hookd.partitioned).
CREATE VIEW hookd.partitioned AS SELECT coalesce(range_agg(ids), '{}') AS ids FROM hookd.days;

CREATE TABLE hookd.events (
    event_id        uuid NOT NULL,
    occurred_at     timestamptz NOT NULL,
    deliver_at      timestamptz,
    kept            boolean NOT NULL,
    tenant          text COLLATE "C" NOT NULL,
    type            text COLLATE "C" NOT NULL,
    channels        text[],
    reference       text COLLATE "C",
    idempotency_key text COLLATE "C",
    only_endpoint   bigint, -- a test event is for this endpoint alone
    data            bytea,  -- JSON exactly as sent; NULL once erased
    PRIMARY KEY (event_id, kept)
) PARTITION BY LIST (kept);
-- In these three tables, "IS NOT NULL" on a column that never is hides an index from the queries that
-- do not mention the column. Those are then left with no bad plan, whatever the statistics say.
CREATE INDEX events_by_tenant ON hookd.events (tenant, event_id) WHERE tenant IS NOT NULL;
CREATE INDEX events_by_type ON hookd.events (type, event_id) WHERE type IS NOT NULL;
CREATE INDEX events_by_reference ON hookd.events (reference, event_id) WHERE reference IS NOT NULL;
CREATE INDEX events_by_key ON hookd.events (idempotency_key) WHERE idempotency_key IS NOT NULL;

DO $$ BEGIN
    ALTER TABLE hookd.events ALTER data SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- this server was built without lz4, and uses its slower default
END $$;

-- Deliveries that have left the queue. Dead letters are kept from the start.
CREATE TABLE hookd.closed_deliveries (
    event_id         uuid NOT NULL,
    endpoint_id      bigint NOT NULL,
    closed_at        timestamptz NOT NULL,
    attempt_count    integer NOT NULL,
    last_status_code integer,
    kept             boolean NOT NULL,
    tenant           text COLLATE "C" NOT NULL,
    type             text COLLATE "C" NOT NULL,
    status           text NOT NULL,
    reason           text,
    last_error       text,
    result_id        text,
    PRIMARY KEY (event_id, endpoint_id, kept)
) PARTITION BY LIST (kept);
CREATE INDEX closed_deliveries_by_endpoint ON hookd.closed_deliveries (endpoint_id, event_id);
CREATE INDEX closed_deliveries_by_tenant ON hookd.closed_deliveries (tenant, event_id, endpoint_id)
    WHERE tenant IS NOT NULL;
-- Nearly every row is a success, so the filters for the others cost nearly nothing.
CREATE INDEX undelivered_by_status ON hookd.closed_deliveries (status, event_id, endpoint_id)
    WHERE status <> 'delivered';
CREATE INDEX undelivered_by_endpoint ON hookd.closed_deliveries (endpoint_id, status, event_id)
    WHERE status <> 'delivered';
CREATE INDEX undelivered_by_tenant ON hookd.closed_deliveries (tenant, status, event_id, endpoint_id)
    WHERE status <> 'delivered';

CREATE TABLE hookd.attempts (
    event_id           uuid NOT NULL,
    endpoint_id        bigint NOT NULL,
    started_at         timestamptz NOT NULL,
    lost_claim         bigint, -- the token of an expired lease, whose holder may yet report
    number             integer NOT NULL,
    revision           integer NOT NULL,
    duration_ms        integer,
    status_code        integer,
    kept               boolean NOT NULL,
    response_truncated boolean NOT NULL,
    tenant             text COLLATE "C" NOT NULL,
    trigger            text NOT NULL,
    guarantee          text NOT NULL,
    outcome            text NOT NULL,
    error              text,
    error_detail       text,
    response_body      bytea,
    PRIMARY KEY (event_id, endpoint_id, number, kept)
) PARTITION BY LIST (kept);
CREATE INDEX attempts_by_age ON hookd.attempts (started_at);
CREATE INDEX attempts_by_endpoint ON hookd.attempts (endpoint_id, started_at)
    WHERE started_at IS NOT NULL;
CREATE INDEX attempts_by_tenant ON hookd.attempts (tenant, started_at);
CREATE INDEX unsuccessful_by_outcome ON hookd.attempts (outcome, started_at)
    WHERE outcome <> 'succeeded';
CREATE INDEX unsuccessful_by_endpoint ON hookd.attempts (endpoint_id, outcome, started_at)
    WHERE outcome <> 'succeeded';
CREATE INDEX unsuccessful_by_tenant ON hookd.attempts (tenant, outcome, started_at)
    WHERE outcome <> 'succeeded';

CREATE FUNCTION hookd.history_tables() RETURNS text[] LANGUAGE sql IMMUTABLE
RETURN ARRAY['events', 'closed_deliveries', 'attempts'];

DO $$
DECLARE
    parent text;
BEGIN
    FOREACH parent IN ARRAY hookd.history_tables() LOOP
        EXECUTE format('CREATE TABLE hookd.%I PARTITION OF hookd.%I FOR VALUES IN (true)',
                       parent || '_kept', parent);
        EXECUTE format('CREATE TABLE hookd.%I PARTITION OF hookd.%I FOR VALUES IN (false) '
                       'PARTITION BY RANGE (event_id)', parent || '_daily', parent);
    END LOOP;
END $$;

CREATE INDEX dead_letters_by_reason ON hookd.closed_deliveries_kept (reason, event_id, endpoint_id)
    WHERE status = 'dead';
CREATE INDEX dead_letters_by_endpoint ON hookd.closed_deliveries_kept (endpoint_id, closed_at)
    WHERE status = 'dead' AND closed_at IS NOT NULL;
CREATE INDEX dead_letters_by_age ON hookd.closed_deliveries_kept (closed_at)
    WHERE status = 'dead' AND closed_at IS NOT NULL;

-- Keeps retention from moving or removing history until the transaction ends. Whoever changes old
-- history, or queues an old event, calls it in an earlier statement.
CREATE FUNCTION hookd.hold_history() RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock_shared(1752132413, 0);

-- The other side of hookd.hold_history().
CREATE FUNCTION hookd.lock_history() RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock(1752132413, 0);

-- Gives a day its partitions. Attaching, unlike CREATE ... PARTITION OF, blocks no reader or writer.
CREATE FUNCTION hookd.open_day(day date) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids hookd.event_id_range := hookd.event_id_range(
        hookd.first_event_id(day::timestamp AT TIME ZONE 'UTC'),
        hookd.first_event_id((day + 1)::timestamp AT TIME ZONE 'UTC'));
    parent text;
    child text;
BEGIN
    INSERT INTO hookd.days VALUES (open_day.day, ids) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    FOREACH parent IN ARRAY hookd.history_tables() LOOP
        child := parent || to_char(day, '_YYYYMMDD');
        EXECUTE format('CREATE TABLE hookd.%I (LIKE hookd.%I INCLUDING COMPRESSION)', child, parent);
        EXECUTE format('ALTER TABLE hookd.%I ATTACH PARTITION hookd.%I FOR VALUES FROM (%L) TO (%L)',
                       parent || '_daily', child, lower(ids), upper(ids));
    END LOOP;
END $$;

-- The look-ups and resolutions of deliveries whose outcome was unknown.
CREATE TABLE hookd.reconciliations (
    event_id    uuid NOT NULL,
    endpoint_id bigint NOT NULL,
    at          timestamptz NOT NULL DEFAULT clock_timestamp(),
    attempt     integer NOT NULL,
    status_code integer,
    tenant      text COLLATE "C" NOT NULL,
    kind        text NOT NULL CHECK (kind IN ('lookup', 'resolution')),
    result      text NOT NULL CHECK (result IN ('processed', 'not_received', 'inconclusive',
                                                'delivered', 'resend', 'give_up')),
    result_id   text,
    note        text,
    PRIMARY KEY (event_id, endpoint_id, at)
);
