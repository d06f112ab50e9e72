-- What a call asks the first database before it reads history: whether it needs the archive, and for what.
--
-- Each query before `stop` gives no row, or the parameters for one of finders.sql's queries. Filters that a
-- finder does not know only make it find too much, since the call's own query has the last word.

-- name: event
-- For a call that names an event, or one of its deliveries. A change brings the whole event back.
SELECT found.*, true AS with_data, 2 AS most,
       CASE WHEN NOT @is_change::boolean THEN @delivery_endpoint::bigint END AS lend_endpoint
  FROM unnest(hookd.absent_events(ARRAY[coalesce(@delivery_event::uuid, @event_id::uuid)])) AS id,
       hookd.locate(id, id, @scope::text, NULL, NULL, @lent::bigint) found;

-- name: event_under_key
SELECT found.*, @with_data::boolean AS with_data, 2 AS most, 0 AS lend_endpoint
  FROM unnest(hookd.absent_events(ARRAY(SELECT event_id FROM hookd.idempotency_keys
                                         WHERE tenant = @tenant::text AND key = @idempotency_key::text))) AS id,
       hookd.locate(id, id, @scope::text, @tenant, NULL, @lent::bigint) found;

-- name: named_events
SELECT found.*, @with_data::boolean AS with_data, @event_ids::uuid[]::text[] AS events, 2 * cardinality(absent) AS most,
       absent::text[] AS absent
  FROM hookd.absent_events(@event_ids) AS absent,
       hookd.locate(absent[1], absent[cardinality(absent)], @scope::text, @tenant::text, NULL, @lent::bigint) found
 WHERE absent <> '{}';

-- name: events
SELECT *, @ascending::boolean AS ascending, @type::text AS type, @types::text[] AS types,
       hookd.like_pattern(@type_pattern::text) AS type_like, @channel::text AS channel, @tag::text AS tag,
       @reference::text AS reference, @idempotency_key::text AS idempotency_key, @with_data::boolean AS with_data,
       CASE WHEN @include::text IS NULL THEN 0 END AS lend_endpoint
  FROM hookd.locate_span(@low::uuid, @high::uuid, @since::timestamptz, @until::timestamptz,
                         hookd.adjacent_id(@cursor::uuid, CASE WHEN @ascending THEN 1 ELSE -1 END), @ascending,
                         @scope::text, @tenant::text, NULL, @lent::bigint);

-- name: deliveries
-- Only this database knows a replay's deliveries, so it names their events, 200 at a time.
WITH found AS MATERIALIZED (
    SELECT * FROM hookd.locate_span(@low::uuid, @high::uuid, @since::timestamptz, @until::timestamptz,
                                    (@cursor::jsonb->>0)::uuid, @ascending::boolean, @scope::text, @tenant::text,
                                    @endpoint_id::bigint, @lent::bigint)
     WHERE coalesce(@status::text IN ('delivered', 'cancelled'), true) AND @open::boolean IS NOT TRUE
)
SELECT found.*, @ascending AS ascending, @endpoint_id AS endpoint_id, @type::text AS type, @types::text[] AS types,
       hookd.like_pattern(@type_pattern::text) AS type_like, @channel::text AS channel, @tag::text AS tag,
       @status = 'delivered' AS delivered, @attempted::boolean AS attempted,
       @cursor->>0 AS after_event, @cursor->>1 AS after_endpoint, events::text[], events[200] AS edge
  FROM found,
       LATERAL (SELECT CASE WHEN @replay_id::bigint IS NOT NULL THEN ARRAY(
           SELECT DISTINCT event_id FROM hookd.replayed_deliveries
            WHERE replay_id = @replay_id AND event_id BETWEEN lowest AND highest ORDER BY event_id DESC LIMIT 200) END)
       replayed (events)
 WHERE events IS DISTINCT FROM '{}';

-- name: attempts
-- Only attempts between the cursor and the last row of a full page can matter. @position is where an earlier
-- look at this span stopped short.
WITH bounds AS MATERIALIZED (
    SELECT after, greatest(@since::timestamptz, CASE WHEN @ascending::boolean THEN after_time ELSE floor END, '-infinity') AS since,
           least(@until::timestamptz, CASE WHEN @ascending THEN floor ELSE after_time END + '1 microsecond', 'infinity') AS until
      FROM coalesce(@position::jsonb, @cursor::jsonb) AS after,
           LATERAL (SELECT (after->>0)::timestamptz, (@floor::jsonb->>0)::timestamptz) times (after_time, floor)
)
SELECT found.*, @ascending AS ascending, @endpoint_id::bigint AS endpoint_id, @types::text[] AS types,
       @channel::text AS channel, @tag::text AS tag, @status_class::integer AS status_class,
       coalesce(@outcome::text = 'succeeded', @succeeded::boolean) AS succeeded,
       nullif(@outcome, 'succeeded') = 'uncertain' AS uncertain,
       since::text, until::text, hookd.archive_tick(since) AS first_tick, hookd.archive_tick(until) AS last_tick,
       after->>0 AS after_time, after->>1 AS after_event, after->>2 AS after_endpoint, after->>3 AS after_number
  FROM bounds, hookd.locate_span(@low::uuid, @high::uuid, @sees_from::timestamptz, NULL, NULL, false, @scope::text,
                                 @tenant::text, @endpoint_id, @lent::bigint, since) found
 WHERE since < until;

-- name: stop
-- Keeps a change from being made without the history that it needs.
SELECT hookd.refuse(503, 'archive_unavailable', 'this needs the archive')
 WHERE current_setting('hookd.needs_archive', true) = 'true';

-- name: lend
-- Each array is a column of archive.sql's `fetch`. The queries that follow see them too, so no other query may
-- have a parameter of these names.
SELECT hookd.unpack_attempts(
           hookd.unpack_events(@lent_events::uuid[], @lent_tenants::text[], @lent_types::text[], @lent_references::text[],
                               @lent_keys::text[], @packed_events::bytea[], @lent_unerased::boolean[], @packed_data::bytea[]),
           @lent_attempts::uuid[], @lent_endpoints::bigint[], @lent_times::timestamptz[], @packed_attempts::bytea[]);

-- name: give_back
-- Ends a read that was lent rows. The first statement takes in those before it, which have no BEGIN.
BEGIN;
ROLLBACK;

-- name: finish_erasing
-- A call that erases something of an event answers once the archive's copy has gone too.
SELECT hookd.help_with(@rest::bigint) OR hookd.awaits_archive(coalesce(@event_id::uuid, @delivery_event::uuid)) AS _more;
