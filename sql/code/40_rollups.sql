-- Counts over time, kept so that nobody has to scan the history for them.
--
-- A job folds tallies into minutes, old minutes into hours, and old hours into days. Each count is in
-- exactly one row at any time, so a reader adds up all the rows in its range.

-- What is older than `kept` moves to the `next` step. Only the levels matter in the last, 'past'.
CREATE VIEW hookd.rollup_steps (step, width, usual_range, kept, next) AS
VALUES ('minute', interval '1 minute', interval '1 hour', '3 hours', 'hour'),
       ('hour', '1 hour', '1 day', '8 days', 'day'),
       ('day', '1 day', '30 days', '400 days', 'past');

-- The durations of attempts.
--
-- A bin is named by its shortest duration, and is at most a tenth of that wide: 0, 1, ... 20, 22, ... 50,
-- 55, ... 100, 110 and so on. A percentile is given as its bin's name, so it is less than 10% too low and
-- is never above the slowest attempt.
--
-- A histogram lists only the bins that have attempts, each as one number: the bin plus one in the top 23
-- bits, and the count in the other 40. Two histograms are added by joining them, and are tidied later.

CREATE OR REPLACE FUNCTION hookd.duration_bin(ms integer) RETURNS integer LANGUAGE sql IMMUTABLE
RETURN CASE WHEN ms >= 1000000 THEN 1000000 -- eight times the longest timeout
            ELSE ms - ms % ('{1,2,5,10,20,50,100,200,500,1000,2000,5000,10000,20000,50000}'::integer[])[
                1 + width_bucket(ms, '{20,50,100,200,500,1000,2000,5000,10000,20000,50000,100000,200000,500000}'::integer[])]
       END;

CREATE OR REPLACE FUNCTION hookd.histogram_entry(bin integer, n bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN ((bin + 1)::bigint << 40) + n;

CREATE OR REPLACE FUNCTION hookd.histogram_bins(histogram bigint[]) RETURNS TABLE (bin integer, n bigint)
LANGUAGE sql IMMUTABLE AS $$
    SELECT (entry >> 40)::integer - 1, sum(entry & (1::bigint << 40) - 1)::bigint FROM unnest(histogram) AS entry
     GROUP BY 1
$$;

CREATE OR REPLACE FUNCTION hookd.add_to_bin(durations bigint[], bin integer, n integer) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    RETURN durations || hookd.histogram_entry(bin, n);
END $$;

CREATE OR REPLACE AGGREGATE hookd.histogram(bin integer, n integer)
    (SFUNC = hookd.add_to_bin, STYPE = bigint[], INITCOND = '{}');

-- 0.1.0 stored 15 counts, of much wider bins, and the total. The total bounds the mean of each wide bin.
-- Each count goes to the point within those bounds that is nearest to the bin's geometric middle, where
-- it is off by the smallest factor. The last goes to its lower bound, which the slowest attempt has reached.
CREATE OR REPLACE FUNCTION hookd.convert_wide_bins(counts bigint[], total_ms bigint) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    bounds constant integer[] := '{0,2,5,10,25,50,100,175,300,500,1000,2500,5000,10000,30000,120000}';
    -- How far the total is above the least that the counts allow, and below the most.
    above_least bigint := total_ms;
    below_most bigint := -total_ms;
    low bigint;
    high bigint;
    ms bigint;
    histogram bigint[] := '{}';
BEGIN
    FOR wide IN 1..15 LOOP
        above_least := above_least - counts[wide] * bounds[wide];
        below_most := below_most + counts[wide] * (bounds[wide + 1] - 1);
    END LOOP;
    FOR wide IN 1..15 LOOP
        CONTINUE WHEN counts[wide] = 0;
        low := bounds[wide];
        high := bounds[wide + 1] - 1;
        ms := greatest(low, high - ceil(below_most::numeric / counts[wide]));
        IF 0 <> ANY (counts[wide + 1:]) THEN
            ms := least(high, greatest(ms, least(sqrt(low * high), low + above_least / counts[wide])));
        END IF;
        histogram := histogram || hookd.histogram_entry(hookd.duration_bin(ms::integer), counts[wide]);
    END LOOP;
    RETURN histogram;
END $$;

CREATE OR REPLACE FUNCTION hookd.histogram_of(c hookd.counts) RETURNS bigint[] LANGUAGE sql IMMUTABLE
RETURN CASE WHEN (c).durations[1] < 1::bigint << 40 THEN hookd.convert_wide_bins(c.durations, c.total_ms)
            ELSE c.durations END;

-- Gives the counts with one entry for each bin, unless their list is too short to repay that.
CREATE OR REPLACE FUNCTION hookd.tidy_counts(c hookd.counts) RETURNS hookd.counts
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    IF cardinality(c.durations) > 24 THEN
        c.durations := ARRAY(SELECT hookd.histogram_entry(bin, n) FROM hookd.histogram_bins(hookd.histogram_of(c)));
    END IF;
    RETURN c;
END $$;

-- Tidying costs several times what adding does, so a running total puts it off until its list is long.
CREATE OR REPLACE FUNCTION hookd.join_counts(a hookd.counts, b hookd.counts) RETURNS hookd.counts
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    joined constant hookd.counts := (
        a.accepted + b.accepted, a.queued + b.queued, a.delivered + b.delivered, a.dead + b.dead,
        a.succeeded + b.succeeded, a.failed + b.failed, a.uncertain + b.uncertain, a.total_ms + b.total_ms,
        hookd.histogram_of(a) || hookd.histogram_of(b), a.open + b.open, a.unresolved + b.unresolved,
        a.dead_letters + b.dead_letters);
BEGIN
    RETURN CASE WHEN cardinality(joined.durations) > 600 THEN hookd.tidy_counts(joined) ELSE joined END;
END $$;

CREATE OR REPLACE FUNCTION hookd.add_counts(a hookd.counts, b hookd.counts) RETURNS hookd.counts
LANGUAGE sql IMMUTABLE
RETURN hookd.tidy_counts(hookd.join_counts(a, b));

CREATE OR REPLACE AGGREGATE hookd.total(hookd.counts)
    (SFUNC = hookd.join_counts, STYPE = hookd.counts, FINALFUNC = hookd.tidy_counts);

-- An endpoint has accepted the events that were routed to it; a tenant, those published for it.
CREATE OR REPLACE FUNCTION hookd.with_accepted(c hookd.counts, accepted bigint) RETURNS hookd.counts
LANGUAGE sql IMMUTABLE
RETURN (accepted, c.queued, c.delivered, c.dead, c.succeeded, c.failed, c.uncertain, c.total_ms,
        c.durations, c.open, c.unresolved, c.dead_letters)::hookd.counts;

CREATE OR REPLACE FUNCTION hookd.no_counts() RETURNS hookd.counts LANGUAGE sql IMMUTABLE
RETURN (0, 0, 0, 0, 0, 0, 0, 0, '{}'::bigint[], 0, 0, 0)::hookd.counts;

-- The mean is never above the slowest attempt either. Where it lies in the last bin, it is the better name.
CREATE OR REPLACE FUNCTION hookd.show_counts(c hookd.counts)
RETURNS TABLE (accepted bigint, queued bigint, delivered bigint, dead bigint, succeeded bigint,
               failed bigint, uncertain bigint, latency_ms json) LANGUAGE sql STABLE AS $$
    SELECT c.accepted, c.queued, c.delivered, c.dead, c.succeeded, c.failed, c.uncertain,
           (SELECT json_build_object('mean', round(c.total_ms / max(attempts)),
                                     'p50', min(ms) FILTER (WHERE so_far >= 0.5 * attempts),
                                     'p95', min(ms) FILTER (WHERE so_far >= 0.95 * attempts),
                                     'p99', min(ms) FILTER (WHERE so_far >= 0.99 * attempts))
              FROM (SELECT bin, sum(n) OVER (ORDER BY bin) AS so_far, sum(n) OVER () AS attempts
                      FROM hookd.histogram_bins(hookd.histogram_of(c))) bins,
                   greatest(bin, CASE WHEN so_far = attempts THEN floor(c.total_ms / attempts) END) AS ms
            HAVING count(*) > 0)
$$;

-- Completes a request's range and widens it to whole steps. The default step is the finest that serves.
CREATE OR REPLACE FUNCTION hookd.stats_range(INOUT step text, INOUT since timestamptz, INOUT until timestamptz,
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

-- The roll-ups of one endpoint, or with `endpoint` 0 of these tenants, as the API shows them. The
-- reserved tenant's events are hookd's own alerts, which are `accepted` only where it is asked for alone.
CREATE OR REPLACE FUNCTION hookd.stats(endpoint bigint, tenants text[], wanted_step text, wanted_since timestamptz,
                            wanted_until timestamptz)
RETURNS TABLE (step text, since timestamptz, until timestamptz, totals json, series json,
               dead_letters bigint, needs_reconciliation bigint, "backlog.count" bigint)
LANGUAGE sql AS $$
    WITH range AS (
        SELECT * FROM hookd.stats_range(wanted_step, wanted_since, wanted_until)
    ), own AS (
        SELECT start, tenant, counts FROM hookd.rollups WHERE endpoint_id = endpoint AND tenant = ANY (tenants)
    ), points AS (
        SELECT start, coalesce(counts, hookd.no_counts()) AS counts, coalesce(alerts, 0) AS alerts
          FROM (SELECT generate_series(since, until - width, width) AS start FROM range) starts
          LEFT JOIN (SELECT date_trunc(step, start) AS start,
                            hookd.total(CASE WHEN tenant = 'hookd' AND '' = ANY (tenants)
                                             THEN hookd.with_accepted(counts, 0) ELSE counts END) AS counts,
                            sum((counts).accepted) FILTER (WHERE tenant = 'hookd') AS alerts
                       FROM own, range WHERE start >= since AND start < until GROUP BY 1) found USING (start)
    )
    SELECT step, since, until,
           (SELECT to_json(shown) FROM (SELECT *, alerts FROM hookd.show_counts(total)) shown),
           (SELECT json_agg(point ORDER BY start)
              FROM (SELECT hookd.json_time(start) AS start, shown.*, points.alerts
                      FROM points, hookd.show_counts(counts) shown) point),
           -- Tallies are folded in no strict order, so a level can dip for a moment.
           greatest(dead_letters, 0), greatest(unresolved, 0), greatest(open - unresolved, 0)
      FROM range, (SELECT hookd.total(counts) AS total, sum(alerts) AS alerts FROM points) together,
           (SELECT sum((counts).open) AS open, sum((counts).unresolved) AS unresolved,
                   sum((counts).dead_letters) AS dead_letters FROM own) levels
$$;
