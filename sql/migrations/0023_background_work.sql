-- Background work that tenants take turns at: follow-ups, replays, alerts and mail.

-- Work that a change leaves to be done after its own transaction. A row holds the work's subject and
-- how far it has come; sql/code/80_turns.sql lists the kinds.
CREATE TABLE hookd.follow_ups (
    id           bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    due_at       timestamptz NOT NULL DEFAULT now(),
    subject      bigint,   -- the id of an endpoint or a replay, or a deleted tenant's last key
    event_id     uuid,     -- the event that it is about, or the last that it has dealt with
    reached      bigint,   -- the last id that it has dealt with
    stage        integer NOT NULL DEFAULT 0,
    failures     integer NOT NULL DEFAULT 0, -- in a row
    tenant       text COLLATE "C" NOT NULL,
    kind         text NOT NULL,
    endpoint_ids bigint[], -- still to be dealt with
    event_ids    uuid[]    -- with endpoint_ids, deliveries that are still to be dealt with
) WITH (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
-- Many rows share a due_at. Merged into one index entry, those that are done could not be skipped.
CREATE INDEX follow_ups_due ON hookd.follow_ups (tenant, due_at) WITH (deduplicate_items = off);

-- The line of tenants that have background work. Adding a row wakes a tenant and locks nothing, so a
-- tenant may have several rows. Its turn replaces them with one.
CREATE TABLE hookd.turns (
    id          bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    due_at      timestamptz NOT NULL,
    rests_until timestamptz, -- pays for its last turn
    slow_until  timestamptz, -- set by a turn that ran long
    tenant      text COLLATE "C" NOT NULL
) WITH (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX turns_due ON hookd.turns (due_at);
CREATE INDEX turns_by_tenant ON hookd.turns (tenant);

-- A replay keeps its own totals, so that reading it costs the same whatever its size. Its tenant is
-- '' if it is for all tenants.
ALTER TABLE hookd.replays
    DROP CONSTRAINT replays_selection_check,
    ADD CHECK (selection IN ('dead', 'missed', 'undelivered', 'all', 'pending', 'waiting')),
    ADD COLUMN reason       text,
    ADD COLUMN dry_run_id   bigint,
    ADD COLUMN startable    boolean NOT NULL DEFAULT false, -- a dry run whose events are still stored
    ADD COLUMN tracked      boolean NOT NULL DEFAULT false, -- its deliveries are in replayed_deliveries
    ADD COLUMN withdrawn_at timestamptz,
    -- These two count its parts, and one more while parts are still being made.
    ADD COLUMN unfinished   integer NOT NULL DEFAULT 1,
    ADD COLUMN uncounted    integer NOT NULL DEFAULT 1,
    ADD COLUMN total        bigint NOT NULL DEFAULT 0,
    ADD COLUMN queued       bigint NOT NULL DEFAULT 0,
    ADD COLUMN skipped      bigint NOT NULL DEFAULT 0,
    -- Each of these is an object of names and their counts.
    ADD COLUMN skipped_by   jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN verdicts     jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN outcomes     jsonb NOT NULL DEFAULT '{}';
CREATE UNIQUE INDEX replays_by_dry_run ON hookd.replays (dry_run_id) WHERE dry_run_id IS NOT NULL;

-- A part is deleted when it ends. Its due_at is infinity while only a change can let it go on.
ALTER TABLE hookd.replay_parts
    ADD COLUMN tenant   text COLLATE "C", -- the endpoint's
    ADD COLUMN failures integer NOT NULL DEFAULT 0,
    ADD COLUMN revisit  uuid; -- where a purge first passed over a locked row

UPDATE hookd.replays r
   SET (unfinished, uncounted, total, queued, skipped, verdicts) = (
       SELECT count(due_at), count(due_at) FILTER (WHERE counting), coalesce(sum(p.total), 0),
              coalesce(sum(p.queued), 0), coalesce(sum(p.skipped), 0),
              jsonb_strip_nulls(jsonb_build_object('safe', sum(safe), 'uncertain', sum(uncertain),
                                                   'duplicate', sum(duplicate), 'impossible', sum(impossible)))
         FROM hookd.replay_parts p WHERE replay_id = r.id);
UPDATE hookd.replay_parts p SET tenant = r.tenant FROM hookd.replays r
 WHERE r.id = p.replay_id AND p.due_at IS NOT NULL;
CREATE INDEX replay_parts_by_tenant ON hookd.replay_parts (tenant, due_at) WITH (deduplicate_items = off)
 WHERE due_at IS NOT NULL;
CREATE INDEX replay_parts_by_endpoint ON hookd.replay_parts (endpoint_id) WHERE due_at IS NOT NULL;
DROP INDEX hookd.replay_parts_due, hookd.outages_ended;

INSERT INTO hookd.follow_ups (tenant, kind, subject)
SELECT DISTINCT e.tenant, 'start_auto_replay', e.id
  FROM hookd.outages o JOIN hookd.endpoints e ON e.id = o.endpoint_id WHERE o.ended_at IS NOT NULL;
INSERT INTO hookd.turns (due_at, tenant)
SELECT now(), tenant FROM hookd.follow_ups UNION SELECT now(), tenant FROM hookd.replays WHERE status = 'running';

-- The events that a dry run would send or purge, in order, a slice to a row.
CREATE TABLE hookd.dry_run_slices (
    replay_id   bigint NOT NULL,
    endpoint_id bigint NOT NULL,
    last_event  uuid NOT NULL,
    size        integer NOT NULL,
    events      uuid[] NOT NULL,
    PRIMARY KEY (replay_id, endpoint_id, last_event)
);

-- What a replay has queued, and what each delivery was before.
CREATE TABLE hookd.replayed_deliveries (
    replay_id   bigint NOT NULL,
    event_id    uuid NOT NULL,
    endpoint_id bigint NOT NULL,
    old_time    timestamptz, -- when it was closed, or when its retry was due
    old_status  text NOT NULL, -- a closed delivery's, or 'missed', or 'waiting'
    old_reason  text,
    PRIMARY KEY (replay_id, event_id, endpoint_id)
);

-- The replays that wait for this delivery's end, oldest first. Unlike replay_id, it outlasts an attempt.
ALTER TABLE hookd.queue ADD COLUMN replay_ids bigint[];

-- How those deliveries ended, until a job adds that to the replay. Appending locks nothing.
CREATE TABLE hookd.replay_outcomes (
    replay_id   bigint NOT NULL,
    id          bigint GENERATED ALWAYS AS IDENTITY,
    endpoint_id bigint NOT NULL,
    outcome     text NOT NULL,
    PRIMARY KEY (replay_id, id)
) WITH (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

-- Alerts and mail are handled in the order of round, which a trigger sets: see sql/code/70_rounds.sql.
ALTER TABLE hookd.notices
    ADD COLUMN tenant     text COLLATE "C",
    ADD COLUMN round      bigint NOT NULL DEFAULT 0,
    ADD COLUMN held_until timestamptz; -- since handling it has failed
CREATE INDEX notices_in_turn ON hookd.notices (round, id);
CREATE INDEX notices_by_tenant ON hookd.notices (tenant, round);

ALTER TABLE hookd.inboxes
    ADD COLUMN tenant text COLLATE "C",
    ADD COLUMN round  bigint NOT NULL DEFAULT 0;
CREATE INDEX inboxes_in_turn ON hookd.inboxes (round, next_at) WHERE has_untold;
CREATE INDEX inboxes_by_tenant ON hookd.inboxes (tenant, round) WHERE has_untold;

ALTER TABLE hookd.outbox
    ADD COLUMN tenant text COLLATE "C",
    ADD COLUMN round  bigint NOT NULL DEFAULT 0;
CREATE INDEX outbox_in_turn ON hookd.outbox (round, id);
CREATE INDEX outbox_by_tenant ON hookd.outbox (tenant, round);
