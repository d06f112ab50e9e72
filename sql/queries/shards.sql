-- Which dispatcher owns which endpoints. Advisory locks in class 1752132401 are shards; the shared
-- one in class 1752132402 counts the dispatchers alive, and the one in class 1752132404 gives each one's
-- version. The lock named by a session's nonce shows that the session has not ended.

-- name: join
-- A frozen daemon's session ends by itself, and its locks with it.
SELECT set_config('hookd.session', @nonce::text, false),
       set_config('idle_session_timeout', @patience::text, false),
       set_config('idle_in_transaction_session_timeout', @patience::text, false),
       set_config('tcp_user_timeout', @patience::text, false),
       pg_advisory_lock_shared(1752132402, 0), pg_advisory_lock(@nonce::text::bigint),
       pg_advisory_lock_shared(1752132404, current_setting('hookd.version')::integer)
 WHERE hookd.check_daemon();

-- name: check_session
-- Starts every later transaction, so that nothing is claimed by a session that holds no locks.
SELECT hookd.refuse(409, 'session_changed', 'the session that held the shard locks is gone')
 WHERE current_setting('hookd.session', true) IS DISTINCT FROM @nonce::text;

-- name: balance
-- Takes free shards up to this dispatcher's share. Dispatchers are ranked, so that shares add up to
-- exactly the number of shards. One that is fenced off gets no share: it lets go of its shards when
-- its next claim is refused.
WITH locks AS MATERIALIZED (
    SELECT classid, objid::integer AS shard, pid FROM pg_locks
     WHERE locktype = 'advisory' AND granted AND objsubid = 2 AND classid IN (1752132401, 1752132402, 1752132404)
       AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
), admitted AS MATERIALIZED (
    SELECT pid FROM locks WHERE classid <> 1752132401 GROUP BY pid
    HAVING hookd.admits(max(shard) FILTER (WHERE classid = 1752132404), (SELECT oldest_daemon FROM hookd.versions))
), share AS MATERIALIZED (
    SELECT ((63 - count(*) FILTER (WHERE pid < pg_backend_pid()) + count(*)) / count(*))::integer AS shards
      FROM admitted HAVING hookd.check_daemon()
), free AS MATERIALIZED (
    SELECT candidate FROM generate_series(0, 63) AS candidate
     WHERE candidate NOT IN (SELECT shard FROM locks WHERE classid = 1752132401)
), taken AS MATERIALIZED (
    SELECT candidate FROM free WHERE pg_try_advisory_lock(1752132401, candidate)
     LIMIT greatest(0, (SELECT shards FROM share) - bit_count(@held::bigint::bit(64)))
)
SELECT (SELECT shards FROM share), (SELECT coalesce(bit_or(1::bigint << candidate), 0) FROM taken);

-- name: release
SELECT pg_advisory_unlock(1752132401, shard) FROM generate_series(0, 63) AS shard
 WHERE (@released::bigint >> shard) & 1 = 1;

-- name: end_stuck
-- Only those that have agreed to it: see `promise_to_be_quick` in session.sql.
WITH stuck AS MATERIALIZED (
    SELECT pid FROM pg_stat_activity
     WHERE datname = current_database() AND usename = current_user AND state = 'active'
       AND wait_event_type = 'Client' AND state_change < now() - @patience::interval
), ours AS MATERIALIZED (
    SELECT pid FROM stuck
     WHERE pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = 1752132499)
)
SELECT pid::text FROM ours WHERE pg_terminate_backend(pid);
