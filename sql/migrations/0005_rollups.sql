-- Counts over time, kept so that nobody has to scan the history for them.
--
-- A statement that does something countable appends a tally in its own transaction, which locks
-- nothing. A job folds tallies into minutes, old minutes into hours, and old hours into days. Each
-- count is in exactly one row at any time, so a reader adds up all the rows in its range.

CREATE TABLE hookd.tallies (
    at           timestamptz NOT NULL DEFAULT statement_timestamp(),
    amount       integer NOT NULL DEFAULT 1, -- for each element below; -1 takes a count back
    measure      text COLLATE "C" NOT NULL,
    tenants      text[] COLLATE "C",         -- for 'accepted'
    endpoint_ids bigint[],                   -- for every other measure
    durations    integer[]                   -- for the outcomes of attempts
) WITH (toast_tuple_target = 8160, vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0,
        autovacuum_vacuum_threshold = 10000);
-- Without a key, its rows could not be deleted in a database that publishes all its tables.
ALTER TABLE hookd.tallies REPLICA IDENTITY FULL;
-- A tally lives for seconds, which does not repay compressing it.
ALTER TABLE hookd.tallies ALTER tenants SET STORAGE EXTERNAL, ALTER endpoint_ids SET STORAGE EXTERNAL,
                          ALTER durations SET STORAGE EXTERNAL;

CREATE TYPE hookd.counts AS (
    accepted     bigint, -- events
    queued       bigint, -- deliveries, whether new or reopened
    delivered    bigint,
    dead         bigint,
    succeeded    bigint, -- attempts
    failed       bigint,
    uncertain    bigint,
    total_ms     bigint,
    durations    bigint[], -- how many fell between each two of hookd.duration_bounds()
    -- Changes of a level. Their sum over all time is the level now.
    open         bigint,
    unresolved   bigint,
    dead_letters bigint
);

CREATE TABLE hookd.rollups (
    endpoint_id bigint NOT NULL,           -- 0 for the whole tenant
    start       timestamptz NOT NULL,
    tenant      text COLLATE "C" NOT NULL, -- '' for every tenant but the reserved one
    step        text COLLATE "C" NOT NULL,
    counts      hookd.counts NOT NULL,
    PRIMARY KEY (endpoint_id, tenant, start, step)
) WITH (fillfactor = 85);
CREATE INDEX rollups_by_step ON hookd.rollups (step, start);

-- What is older than `kept` moves to the `next` step. Only the levels matter in the last, 'past'.
CREATE VIEW hookd.rollup_steps (step, width, usual_range, kept, next) AS
VALUES ('minute', interval '1 minute', interval '1 hour', '3 hours', 'hour'),
       ('hour', '1 hour', '1 day', '8 days', 'day'),
       ('day', '1 day', '30 days', '400 days', 'past');

CREATE FUNCTION hookd.duration_bounds() RETURNS integer[] LANGUAGE sql IMMUTABLE
RETURN '{0,2,5,10,25,50,100,175,300,500,1000,2500,5000,10000,30000,120000}'::integer[];

CREATE FUNCTION hookd.duration_bin(ms integer) RETURNS integer LANGUAGE sql IMMUTABLE
RETURN width_bucket(ms, trim_array(hookd.duration_bounds(), 1));

CREATE FUNCTION hookd.add_to_bin(durations bigint[], bin integer, n integer) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    durations[bin] := durations[bin] + n;
    RETURN durations;
END $$;

CREATE AGGREGATE hookd.histogram(bin integer, n integer)
    (SFUNC = hookd.add_to_bin, STYPE = bigint[], INITCOND = '{0,0,0,0,0,0,0,0,0,0,0,0,0,0,0}');

CREATE FUNCTION hookd.add_counts(a hookd.counts, b hookd.counts) RETURNS hookd.counts
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    x bigint[] := a.durations;
    y bigint[] := b.durations;
    -- Written out, since a loop takes several times as long.
    durations bigint[] := ARRAY[x[1] + y[1], x[2] + y[2], x[3] + y[3], x[4] + y[4], x[5] + y[5],
                                x[6] + y[6], x[7] + y[7], x[8] + y[8], x[9] + y[9], x[10] + y[10],
                                x[11] + y[11], x[12] + y[12], x[13] + y[13], x[14] + y[14], x[15] + y[15]];
BEGIN
    RETURN (a.accepted + b.accepted, a.queued + b.queued, a.delivered + b.delivered, a.dead + b.dead,
            a.succeeded + b.succeeded, a.failed + b.failed, a.uncertain + b.uncertain,
            a.total_ms + b.total_ms, durations, a.open + b.open, a.unresolved + b.unresolved,
            a.dead_letters + b.dead_letters);
END $$;

CREATE AGGREGATE hookd.total(hookd.counts) (SFUNC = hookd.add_counts, STYPE = hookd.counts);

-- Triggers count the levels, so that no writer can forget to. This one is for what is rare: it counts
-- the row once under each measure that the trigger names.
CREATE FUNCTION hookd.tally_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookd.tallies (measure, endpoint_ids)
    SELECT unnest(TG_ARGV), ARRAY[coalesce(NEW.endpoint_id, OLD.endpoint_id)];
    RETURN NULL;
END $$;

CREATE TRIGGER tally_dead_added AFTER INSERT ON hookd.closed_deliveries_kept FOR EACH ROW
    WHEN (NEW.status = 'dead') EXECUTE FUNCTION hookd.tally_row('dead_added');
CREATE TRIGGER tally_dead_removed AFTER DELETE ON hookd.closed_deliveries_kept FOR EACH ROW
    WHEN (OLD.status = 'dead') EXECUTE FUNCTION hookd.tally_row('dead_removed');
CREATE TRIGGER tally_dead_changed AFTER UPDATE OF status ON hookd.closed_deliveries_kept FOR EACH ROW
    WHEN (OLD.status = 'dead' AND NEW.status <> 'dead') EXECUTE FUNCTION hookd.tally_row('dead_removed');
CREATE TRIGGER tally_late_success AFTER UPDATE OF status ON hookd.closed_deliveries FOR EACH ROW
    WHEN (OLD.status <> 'delivered' AND NEW.status = 'delivered')
    EXECUTE FUNCTION hookd.tally_row('reopened', 'delivered');

-- An endpoint has accepted the events that were routed to it; a tenant, those published for it.
CREATE FUNCTION hookd.with_accepted(c hookd.counts, accepted bigint) RETURNS hookd.counts
LANGUAGE sql IMMUTABLE
RETURN (accepted, c.queued, c.delivered, c.dead, c.succeeded, c.failed, c.uncertain, c.total_ms,
        c.durations, c.open, c.unresolved, c.dead_letters)::hookd.counts;

CREATE FUNCTION hookd.no_counts() RETURNS hookd.counts LANGUAGE sql IMMUTABLE
RETURN (0, 0, 0, 0, 0, 0, 0, 0, array_fill(0, ARRAY[15]), 0, 0, 0)::hookd.counts;

-- The duration below which `share` of the attempts fell, taking them as evenly spread in their bin.
CREATE FUNCTION hookd.percentile(durations bigint[], share numeric) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN (SELECT round(high - (high - low) * (so_far - wanted) / n)::integer
          FROM (SELECT n, (hookd.duration_bounds())[bin] AS low, (hookd.duration_bounds())[bin + 1] AS high,
                       sum(n) OVER (ORDER BY bin) AS so_far, share * sum(n) OVER () AS wanted
                  FROM unnest(durations) WITH ORDINALITY AS bins (n, bin)) bins
         WHERE n > 0 AND so_far >= wanted ORDER BY low LIMIT 1);

CREATE FUNCTION hookd.show_counts(c hookd.counts)
RETURNS TABLE (accepted bigint, queued bigint, delivered bigint, dead bigint, succeeded bigint,
               failed bigint, uncertain bigint, latency_ms json) LANGUAGE sql STABLE AS $$
    SELECT c.accepted, c.queued, c.delivered, c.dead, c.succeeded, c.failed, c.uncertain,
           (SELECT json_build_object('mean', round(c.total_ms / sum(n)),
                                     'p50', hookd.percentile(c.durations, 0.5),
                                     'p95', hookd.percentile(c.durations, 0.95),
                                     'p99', hookd.percentile(c.durations, 0.99))
              FROM unnest(c.durations) AS n HAVING sum(n) > 0)
$$;

-- Completes a request's range and widens it to whole steps. The default step is the finest that serves.
CREATE FUNCTION hookd.stats_range(INOUT step text, INOUT since timestamptz, INOUT until timestamptz,
                                  OUT width interval) LANGUAGE plpgsql AS $$
DECLARE
    chosen hookd.rollup_steps;
BEGIN
    until := coalesce(until, now());
    SELECT * INTO chosen FROM hookd.rollup_steps s
     WHERE CASE WHEN stats_range.step IS NOT NULL THEN s.step = stats_range.step
                WHEN since IS NULL THEN s.step = 'hour'
                ELSE s.step = 'day' OR since >= now() - s.kept::interval END
     ORDER BY s.width LIMIT 1;
    step := chosen.step;
    width := chosen.width;
    until := date_trunc(step, until - interval '1 microsecond') + width;
    since := date_trunc(step, coalesce(since, until - chosen.usual_range));
    PERFORM CASE
        WHEN since >= until THEN hookd.refuse(422, 'invalid_value', 'since: must be before until', 'since')
        WHEN since < date_trunc(step, now() - chosen.kept::interval) THEN
            hookd.refuse(422, 'invalid_value',
                         format('since: counts by the %s are kept for %s', step, chosen.kept), 'since')
        WHEN until - since > 500 * width THEN
            hookd.refuse(422, 'invalid_value', format('until: the range is over 500 %ss', step), 'until')
    END;
END $$;

-- The roll-ups of one endpoint, or with `endpoint` 0 of these tenants, as the API shows them.
CREATE FUNCTION hookd.stats(endpoint bigint, tenants text[], wanted_step text, wanted_since timestamptz,
                            wanted_until timestamptz)
RETURNS TABLE (step text, since timestamptz, until timestamptz, totals json, series json,
               dead_letters bigint, needs_reconciliation bigint, "backlog.count" bigint)
LANGUAGE sql AS $$
    WITH range AS (
        SELECT * FROM hookd.stats_range(wanted_step, wanted_since, wanted_until)
    ), own AS (
        SELECT start, counts FROM hookd.rollups WHERE endpoint_id = endpoint AND tenant = ANY (tenants)
    ), points AS (
        SELECT start, coalesce(counts, hookd.no_counts()) AS counts
          FROM (SELECT generate_series(since, until - width, width) AS start FROM range) starts
          LEFT JOIN (SELECT date_trunc(step, start) AS start, hookd.total(counts) AS counts
                       FROM own, range WHERE start >= since AND start < until GROUP BY 1) found USING (start)
    )
    SELECT step, since, until,
           (SELECT to_json(shown) FROM hookd.show_counts(total) shown),
           (SELECT json_agg(point ORDER BY start)
              FROM (SELECT to_char(start, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') AS start, shown.*
                      FROM points, hookd.show_counts(counts) shown) point),
           -- Tallies are folded in no strict order, so a level can dip for a moment.
           greatest(dead_letters, 0), greatest(unresolved, 0), greatest(open - unresolved, 0)
      FROM range, (SELECT hookd.total(counts) AS total FROM points) together,
           (SELECT sum((counts).open) AS open, sum((counts).unresolved) AS unresolved,
                   sum((counts).dead_letters) AS dead_letters FROM own) levels
$$;
