-- Tenants' background work, in turns.
--
-- A tenant's work is its follow-ups and the parts of its replays. A turn is one transaction of about
-- 10 ms for one tenant. The tenant then rests in proportion to the time that the turn really took and
-- to the number of tenants in line. The line is a table, so the rule holds over any number of daemons.
--
-- A turn cannot end within an event, and a filter may take seconds to read one. A tenant whose turn ran
-- long counts as slow for a minute, and only one slow tenant works at a time. Each daemon can run two
-- turns at once, so slow tenants leave room for the others.

-- Takes one step of a follow-up that the caller has locked, and gives when the next is due; NULL if the
-- work is done. Each kind's function takes the row and gives it back, with that time as its due_at.
CREATE OR REPLACE FUNCTION hookd.step_follow_up(work hookd.follow_ups) RETURNS timestamptz LANGUAGE plpgsql AS $$
BEGIN
    work.due_at := clock_timestamp();
    CASE work.kind
        WHEN 'wake_unresolved' THEN work := hookd.step_wake_unresolved(work);
        WHEN 'delete_tenant' THEN work := hookd.step_delete_tenant(work);
        WHEN 'erase_event' THEN work := hookd.step_erase_event(work);
        WHEN 'erase_tenant' THEN work := hookd.step_erase_tenant(work);
        WHEN 'make_parts' THEN work := hookd.step_make_parts(work);
        WHEN 'wake_parts' THEN work := hookd.step_wake_parts(work);
        WHEN 'end_parts' THEN work := hookd.step_end_parts(work);
        WHEN 'withdraw' THEN work := hookd.step_withdraw(work);
        WHEN 'forget_dry_run' THEN work := hookd.step_forget_dry_run(work);
        WHEN 'forget_replay' THEN work := hookd.step_forget_replay(work);
        WHEN 'start_auto_replay' THEN work := hookd.step_start_auto_replay(work);
        WHEN 'bring_forward' THEN work := hookd.step_bring_forward(work);
        WHEN 'apply_order' THEN work := hookd.step_apply_order(work);
        WHEN 'close_held' THEN work := hookd.step_close_held(work);
        WHEN 'count_gap' THEN work := hookd.step_count_gap(work);
        WHEN 'recount_gaps' THEN work := hookd.step_recount_gaps(work);
    END CASE;
    work.due_at := hookd.after_loan(work.tenant, work.event_id, work.due_at);
    IF work.due_at IS NULL THEN
        DELETE FROM hookd.follow_ups WHERE id = work.id;
    ELSE
        UPDATE hookd.follow_ups
           SET due_at = work.due_at, event_id = work.event_id, reached = work.reached, stage = work.stage,
               endpoint_ids = work.endpoint_ids, event_ids = work.event_ids, failures = 0
         WHERE id = work.id;
    END IF;
    RETURN work.due_at;
END $$;

-- One step of a follow-up, for the call that added it and waits for it. Says whether there is more.
CREATE OR REPLACE FUNCTION hookd.help_with(follow_up bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    work hookd.follow_ups;
BEGIN
    -- The work may itself be waiting for something, and the caller comes back at once.
    PERFORM pg_sleep(0.01) FROM hookd.follow_ups WHERE id = follow_up AND due_at > clock_timestamp();
    SELECT * INTO work FROM hookd.follow_ups WHERE id = follow_up FOR UPDATE;
    RETURN CASE WHEN FOUND THEN hookd.step_follow_up(work) IS NOT NULL ELSE false END;
END $$;

-- When to try again what has failed this many times in a row.
CREATE OR REPLACE FUNCTION hookd.after_failures(failures integer) RETURNS timestamptz LANGUAGE sql VOLATILE
RETURN clock_timestamp() + least(interval '25 ms' * 2 ^ least(failures, 12), '1 minute');

-- These two take a step of the tenant's most overdue follow-up or part, if one is due. A step that fails
-- is undone and put off, and `trouble` says why, unless it only met a lock.
CREATE OR REPLACE FUNCTION hookd.try_follow_up(owner text, OUT tried boolean, OUT trouble text)
LANGUAGE plpgsql AS $$
DECLARE
    work hookd.follow_ups;
BEGIN
    SELECT * INTO work FROM hookd.follow_ups WHERE tenant = owner AND due_at <= now()
     ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED;
    tried := FOUND;
    BEGIN
        PERFORM hookd.step_follow_up(work) WHERE tried;
    EXCEPTION WHEN OTHERS OR query_canceled THEN
        trouble := CASE WHEN SQLSTATE <> '55P03' THEN format('%s is put off: %s', work.kind, SQLERRM) END;
        UPDATE hookd.follow_ups SET due_at = hookd.after_failures(failures), failures = failures + 1 WHERE id = work.id;
    END;
END $$;

CREATE OR REPLACE FUNCTION hookd.try_part(owner text, concurrency integer, OUT tried boolean, OUT trouble text)
LANGUAGE plpgsql AS $$
DECLARE
    part hookd.replay_parts;
BEGIN
    SELECT * INTO part FROM hookd.replay_parts WHERE tenant = owner AND due_at <= now()
     ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED;
    tried := FOUND;
    BEGIN
        PERFORM hookd.step_replay(part, concurrency) WHERE tried;
    EXCEPTION WHEN OTHERS OR query_canceled THEN
        trouble := CASE WHEN SQLSTATE <> '55P03' THEN
            format('a replay or purge for %s is put off: %s', hookd.show_id('ep', part.endpoint_id), SQLERRM) END;
        UPDATE hookd.replay_parts SET due_at = hookd.after_failures(failures), failures = failures + 1
         WHERE replay_id = part.replay_id AND endpoint_id = part.endpoint_id;
    END;
END $$;

-- Works for one tenant until its time is up, and gives the end of the rest that pays for that.
CREATE OR REPLACE FUNCTION hookd.work_for(owner text, concurrency integer, OUT rests_until timestamptz,
                                          OUT trouble text)
LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz := clock_timestamp();
    deadline timestamptz := hookd.end_of_slice();
    follow_up record;
    part record;
    rounds integer := 0;
BEGIN
    -- Each step is a subtransaction, and more than 64 in one transaction slow the whole server.
    WHILE rounds < 30 AND clock_timestamp() < deadline LOOP
        follow_up := hookd.try_follow_up(owner);
        part := hookd.try_part(owner, concurrency);
        EXIT WHEN NOT follow_up.tried AND NOT part.tried;
        trouble := coalesce(trouble, follow_up.trouble, part.trouble);
        rounds := rounds + 1;
    END LOOP;
    -- If nothing could be taken, what is due is locked, and looking again at once would not help.
    rests_until := clock_timestamp() + CASE WHEN rounds = 0 THEN interval '50 ms' ELSE
        (clock_timestamp() - started)
        * (SELECT 0.5 + count(DISTINCT tenant)
             FROM (SELECT tenant FROM hookd.turns WHERE due_at <= clock_timestamp() AND due_at <= deadline
                    LIMIT 50) line) END;
END $$;

-- Works for the tenant if it may work now, and gives back its row with the times that then hold.
CREATE OR REPLACE FUNCTION hookd.use_turn(INOUT turn hookd.turns, concurrency integer, OUT trouble text)
LANGUAGE plpgsql AS $$
BEGIN
    IF turn.rests_until > now() THEN
        RETURN;
    END IF;
    IF (CASE WHEN turn.slow_until > now() THEN NOT pg_try_advisory_xact_lock(1752132416, 0) END) THEN
        turn.rests_until := now() + interval '100 ms';
        turn.slow_until := now() + interval '1 minute';
        RETURN;
    END IF;
    SELECT * INTO turn.rests_until, trouble FROM hookd.work_for(turn.tenant, concurrency);
    IF clock_timestamp() - now() > '250 ms' THEN -- LONG_STEP in the daemon
        turn.slow_until := turn.rests_until + interval '1 minute';
    END IF;
END $$;

-- The job's step: the turn of the tenant that is first in line. `wait` is the time until the next turn,
-- or NULL if nobody has work. `concurrency` is the setting's.
CREATE OR REPLACE FUNCTION hookd.take_turn(concurrency integer, OUT wait interval, OUT trouble text)
LANGUAGE plpgsql AS $$
DECLARE
    turn hookd.turns;
    used record;
BEGIN
    SELECT * INTO turn FROM hookd.turns WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED;
    IF FOUND AND NOT pg_try_advisory_xact_lock(1752132414, hashtext(turn.tenant)) THEN
        -- Another daemon is working for this tenant.
        UPDATE hookd.turns SET due_at = now() + interval '20 ms' WHERE id = turn.id;
    ELSIF FOUND THEN
        -- The rows go before the work is read, so work that is added meanwhile keeps the row that wakes it.
        WITH taken AS (
            DELETE FROM hookd.turns WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM hookd.turns WHERE tenant = turn.tenant FOR UPDATE SKIP LOCKED))
            RETURNING rests_until, slow_until
        )
        SELECT max(rests_until), max(slow_until) INTO turn.rests_until, turn.slow_until FROM taken;
        used := hookd.use_turn(turn, concurrency);
        turn := used.turn;
        trouble := used.trouble;
        INSERT INTO hookd.turns (due_at, rests_until, slow_until, tenant)
        SELECT greatest(next_at, turn.rests_until), turn.rests_until, turn.slow_until, turn.tenant
          FROM least((SELECT min(due_at) FROM hookd.follow_ups WHERE tenant = turn.tenant),
                     (SELECT min(due_at) FROM hookd.replay_parts WHERE tenant = turn.tenant),
                     -- A tenant that could start another slow replay keeps its row while it counts as slow.
                     (SELECT turn.slow_until FROM hookd.endpoints
                       WHERE turn.slow_until > now() AND tenant = turn.tenant AND status <> 'deleted'
                         AND filter_test IS NOT NULL LIMIT 1)) AS next_at
         WHERE isfinite(next_at);
    END IF;
    -- A turn that is overdue, and yet was not found, is another daemon's.
    wait := (SELECT CASE WHEN turn.id IS NULL AND due_at <= now() THEN interval '20 ms'
                         ELSE due_at - clock_timestamp() END
               FROM hookd.turns ORDER BY due_at LIMIT 1);
END $$ SET lock_timeout = '20ms';
