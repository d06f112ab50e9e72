-- The types and tables as they are after all migrations, for reading. scripts/schema generates this
-- file, and hookd never runs it. Each day's partitions are left out. The migrations say what each
-- column is for, and sql/code has the functions, views and triggers.

CREATE TYPE hookd.event_id_range AS RANGE (subtype = uuid);

CREATE DOMAIN hookd.guarantee AS text
    CHECK (VALUE = ANY (ARRAY['at_least_once', 'at_most_once', 'reconcile']));

CREATE TYPE hookd.arrival AS (
    item            integer,
    request         integer,
    event_id        uuid,
    tenant          text,
    type            text,
    idempotency_key text,
    fields          json
);

CREATE TYPE hookd.counts AS (
    accepted     bigint,
    queued       bigint,
    delivered    bigint,
    dead         bigint,
    succeeded    bigint,
    failed       bigint,
    uncertain    bigint,
    total_ms     bigint,
    durations    bigint[],
    open         bigint,
    unresolved   bigint,
    dead_letters bigint
);

CREATE TYPE hookd.new_event AS (
    item            integer,
    request         integer,
    event_id        uuid,
    tenant          text,
    type            text,
    idempotency_key text,
    occurred_at     timestamptz,
    deliver_at      timestamptz,
    channels        text[],
    reference       text,
    only_endpoint   bigint
);

CREATE TYPE hookd.progress AS (
    more    boolean,
    count   bigint,
    bytes   bigint,
    reached uuid
);

CREATE TYPE hookd.receipt AS (
    item        integer,
    event_id    uuid,
    deliveries  integer,
    occurred_at timestamptz
);

CREATE TABLE hookd.answers (
    hash       bytea NOT NULL,
    claim      bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    answer     text,
    tenant     text COLLATE "C",
    PRIMARY KEY (hash)
);
CREATE INDEX answers_by_expiry ON hookd.answers (expires_at);
CREATE INDEX answers_by_tenant ON hookd.answers (tenant, claim) WHERE tenant IS NOT NULL;

CREATE TABLE hookd.applications (
    tenant     text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    uid        text COLLATE "C",
    updated_at timestamptz NOT NULL,
    PRIMARY KEY (tenant),
    UNIQUE (id),
    FOREIGN KEY (tenant) REFERENCES hookd.tenants(tenant) ON DELETE CASCADE,
    UNIQUE (uid)
);

CREATE TABLE hookd.archive (
    only_row     boolean NOT NULL DEFAULT true,
    id           uuid NOT NULL DEFAULT gen_random_uuid(),
    copies       bigint NOT NULL DEFAULT 0,
    drops        bigint NOT NULL DEFAULT 0,
    reach        uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000'::uuid,
    expired      uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000'::uuid,
    cleared      uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000'::uuid,
    age          interval,
    moved_before timestamptz,
    trouble      text,
    PRIMARY KEY (only_row),
    CHECK (only_row)
);

CREATE TABLE hookd.archived_days (
    day             date NOT NULL,
    newest          uuid NOT NULL,
    last_attempt_at timestamptz,
    PRIMARY KEY (day)
);

CREATE TABLE hookd.archived_endpoints (
    endpoint_id     bigint NOT NULL,
    newest          uuid NOT NULL,
    last_success_at timestamptz,
    PRIMARY KEY (endpoint_id)
) WITH (fillfactor=70);

CREATE TABLE hookd.archived_tenants (
    tenant text COLLATE "C" NOT NULL,
    newest uuid NOT NULL,
    PRIMARY KEY (tenant)
) WITH (fillfactor=70);

CREATE TABLE hookd.attempts (
    event_id                   uuid NOT NULL,
    endpoint_id                bigint NOT NULL,
    started_at                 timestamptz NOT NULL,
    lost_claim                 bigint,
    number                     integer NOT NULL,
    revision                   integer NOT NULL,
    duration_ms                integer,
    status_code                integer,
    kept                       boolean NOT NULL,
    response_truncated         boolean NOT NULL,
    tenant                     text COLLATE "C" NOT NULL,
    trigger                    text NOT NULL,
    guarantee                  text NOT NULL,
    outcome                    text NOT NULL,
    error                      text,
    error_detail               text,
    response_body              bytea,
    response_headers           bytea,
    response_headers_truncated boolean,
    unrecorded                 text DEFAULT 
CASE
    WHEN current_setting('hookd.version', true) IS NULL THEN 'old_daemon'
    ELSE NULL
END,
    PRIMARY KEY (event_id, endpoint_id, number, kept)
) PARTITION BY LIST (kept);
CREATE INDEX attempts_by_age ON hookd.attempts (started_at);
CREATE INDEX attempts_by_endpoint ON hookd.attempts (endpoint_id, started_at) WHERE started_at IS NOT NULL;
CREATE INDEX attempts_by_tenant ON hookd.attempts (tenant, started_at);
CREATE INDEX unsuccessful_by_endpoint ON hookd.attempts (endpoint_id, outcome, started_at) WHERE outcome <> 'succeeded';
CREATE INDEX unsuccessful_by_outcome ON hookd.attempts (outcome, started_at) WHERE outcome <> 'succeeded';
CREATE INDEX unsuccessful_by_tenant ON hookd.attempts (tenant, outcome, started_at) WHERE outcome <> 'succeeded';

CREATE TABLE hookd.attempts_daily PARTITION OF hookd.attempts FOR VALUES IN (false) PARTITION BY RANGE (event_id);

CREATE TABLE hookd.attempts_kept PARTITION OF hookd.attempts FOR VALUES IN (true);

CREATE TABLE hookd.audit (
    id         bigint NOT NULL DEFAULT hookd.new_id(),
    key_id     bigint,
    key_name   text NOT NULL,
    role       text NOT NULL,
    action     text NOT NULL,
    object     text COLLATE "C",
    tenant     text COLLATE "C",
    fields     json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (id)
);
CREATE INDEX audit_by_key ON hookd.audit (key_id, id);
CREATE INDEX audit_by_object ON hookd.audit (object, id);
CREATE INDEX audit_by_tenant ON hookd.audit (tenant, id);

CREATE TABLE hookd.changed_keys (
    txid          xid8 NOT NULL DEFAULT pg_current_xact_id(),
    tenant        text COLLATE "C" NOT NULL,
    endpoint_ids  bigint[] NOT NULL,
    ordering_keys text[] NOT NULL
) WITH (toast_tuple_target=8160, vacuum_truncate=off, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=10000, autovacuum_vacuum_cost_delay=0);
CREATE INDEX changed_keys_by_tenant ON hookd.changed_keys (tenant, txid) WHERE tenant IS NOT NULL;
CREATE INDEX changed_keys_discover ON hookd.changed_keys (txid);

CREATE TABLE hookd.closed_days (
    day        date NOT NULL,
    ids        hookd.event_id_range NOT NULL,
    stage      text NOT NULL DEFAULT 'closed',
    began_at   timestamptz,
    began_txid xid8,
    reached    uuid,
    copied     uuid,
    PRIMARY KEY (day),
    CHECK (stage = ANY (ARRAY['closed', 'moving', 'moved', 'empty']))
);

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
CREATE INDEX closed_deliveries_by_tenant ON hookd.closed_deliveries (tenant, event_id, endpoint_id) WHERE tenant IS NOT NULL;
CREATE INDEX undelivered_by_endpoint ON hookd.closed_deliveries (endpoint_id, status, event_id) WHERE status <> 'delivered';
CREATE INDEX undelivered_by_status ON hookd.closed_deliveries (status, event_id, endpoint_id) WHERE status <> 'delivered';
CREATE INDEX undelivered_by_tenant ON hookd.closed_deliveries (tenant, status, event_id, endpoint_id) WHERE status <> 'delivered';

CREATE TABLE hookd.closed_deliveries_daily PARTITION OF hookd.closed_deliveries FOR VALUES IN (false) PARTITION BY RANGE (event_id);

CREATE TABLE hookd.closed_deliveries_kept PARTITION OF hookd.closed_deliveries FOR VALUES IN (true);
CREATE INDEX dead_letters_by_age ON hookd.closed_deliveries_kept (closed_at) WHERE status = 'dead' AND closed_at IS NOT NULL;
CREATE INDEX dead_letters_by_endpoint ON hookd.closed_deliveries_kept (endpoint_id, closed_at) WHERE status = 'dead' AND closed_at IS NOT NULL;
CREATE INDEX dead_letters_by_reason ON hookd.closed_deliveries_kept (reason, event_id, endpoint_id) WHERE status = 'dead';

CREATE TABLE hookd.copies (
    number   bigint NOT NULL,
    events   uuid[] NOT NULL,
    versions bigint[],
    reached  uuid NOT NULL,
    made_at  timestamptz,
    PRIMARY KEY (number)
);

CREATE TABLE hookd.days (
    day date NOT NULL,
    ids hookd.event_id_range NOT NULL,
    PRIMARY KEY (day)
);

CREATE TABLE hookd.deleted_tenants (
    tenant             text COLLATE "C" NOT NULL,
    deleted_at         timestamptz NOT NULL,
    counts_retired_for timestamptz,
    PRIMARY KEY (tenant)
);
CREATE INDEX deleted_tenants_with_counts ON hookd.deleted_tenants (tenant) WHERE counts_retired_for IS DISTINCT FROM deleted_at;

CREATE TABLE hookd.drill_requests (
    drill_id           bigint NOT NULL,
    volley             bigint,
    started_at         timestamptz,
    lease_until        timestamptz,
    number             integer NOT NULL,
    duration_ms        integer,
    status_code        integer,
    response_truncated boolean,
    kind               text NOT NULL,
    error              text,
    error_detail       text,
    result_id          text,
    response_body      bytea,
    PRIMARY KEY (drill_id, number),
    FOREIGN KEY (drill_id) REFERENCES hookd.drills(id) ON DELETE CASCADE,
    CHECK (kind = ANY (ARRAY['copy', 'wrong_signature', 'stale_timestamp']))
);
CREATE INDEX drill_requests_leased ON hookd.drill_requests (drill_id) WHERE lease_until IS NOT NULL;

CREATE TABLE hookd.drills (
    id          bigint NOT NULL DEFAULT hookd.new_id(),
    endpoint_id bigint NOT NULL,
    event_id    uuid NOT NULL,
    revision    integer NOT NULL,
    size        integer NOT NULL,
    copies      integer NOT NULL,
    concurrent  boolean NOT NULL,
    forced      boolean NOT NULL,
    tenant      text COLLATE "C" NOT NULL,
    type        text COLLATE "C" NOT NULL,
    data        bytea,
    status      text NOT NULL DEFAULT 'running',
    reason      text,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    finished_at timestamptz,
    PRIMARY KEY (id),
    CHECK (status = ANY (ARRAY['running', 'done', 'interrupted'])),
    CHECK ((status = 'interrupted') = (reason IS NOT NULL))
);
CREATE INDEX drills_by_endpoint ON hookd.drills (endpoint_id, id);
CREATE INDEX drills_by_event ON hookd.drills (event_id);
CREATE INDEX drills_by_tenant ON hookd.drills (tenant, id);
CREATE INDEX drills_running ON hookd.drills (endpoint_id, id) WHERE status = 'running';

CREATE TABLE hookd.dry_run_slices (
    replay_id   bigint NOT NULL,
    endpoint_id bigint NOT NULL,
    last_event  uuid NOT NULL,
    size        integer NOT NULL,
    events      uuid[] NOT NULL,
    PRIMARY KEY (replay_id, endpoint_id, last_event)
);

CREATE TABLE hookd.encryption (
    only_row boolean NOT NULL DEFAULT true,
    key_ids  text[] NOT NULL DEFAULT '{}'::text[],
    PRIMARY KEY (only_row),
    CHECK (only_row)
);

CREATE TABLE hookd.endpoint_health (
    endpoint_id       bigint NOT NULL,
    epoch             integer NOT NULL DEFAULT 0,
    failures          integer NOT NULL DEFAULT 0,
    distress          integer NOT NULL DEFAULT 0,
    failing_since     timestamptz,
    last_success_at   timestamptz,
    last_error        text,
    probe_gap         interval,
    next_probe_at     timestamptz,
    hold_until        timestamptz,
    last_failure_at   timestamptz,
    notified_at       timestamptz,
    alerted_since     timestamptz,
    last_failed_event uuid,
    several_failed_at timestamptz,
    PRIMARY KEY (endpoint_id)
) WITH (fillfactor=70);
CREATE INDEX endpoint_health_failing ON hookd.endpoint_health (endpoint_id) WHERE failing_since IS NOT NULL;
CREATE INDEX endpoint_health_failing_by_age ON hookd.endpoint_health (failing_since) WHERE failing_since IS NOT NULL;

CREATE TABLE hookd.endpoint_revisions (
    endpoint_id       bigint NOT NULL,
    revision          integer NOT NULL,
    url               text NOT NULL,
    format            text NOT NULL,
    key_header_digest text,
    form              jsonb,
    PRIMARY KEY (endpoint_id, revision)
);

CREATE TABLE hookd.endpoints (
    id                    bigint NOT NULL DEFAULT hookd.new_id(),
    tenant                text COLLATE "C" NOT NULL,
    external_id           text COLLATE "C",
    status                text NOT NULL,
    disabled_reason       text,
    url                   text NOT NULL,
    url_credentials       text,
    reconcile_url         text,
    reconcile_credentials text,
    event_types           text[],
    channels              text[],
    guarantee             hookd.guarantee,
    retry_schedule        interval[],
    retry_window          interval,
    timeout               interval,
    max_concurrency       integer,
    rate_limit            double precision,
    format                text NOT NULL,
    headers               jsonb,
    key_header_digest     text,
    signature             text NOT NULL,
    signature_format      jsonb,
    secret                text,
    old_secrets           jsonb,
    send_fingerprint      boolean NOT NULL,
    auto_replay           boolean NOT NULL,
    disable_on_410        boolean NOT NULL,
    email                 text,
    description           text,
    metadata              json,
    type_patterns         text[],
    version               integer NOT NULL DEFAULT 1,
    revision              integer NOT NULL DEFAULT 1,
    txid                  xid8 NOT NULL DEFAULT pg_current_xact_id(),
    paused_at             timestamptz,
    paused_for            interval NOT NULL DEFAULT '00:00:00'::interval,
    created_at            timestamptz NOT NULL DEFAULT clock_timestamp(),
    updated_at            timestamptz NOT NULL DEFAULT clock_timestamp(),
    sealed_with           text[],
    locked                text[],
    ceilings              jsonb,
    set_by_tenant         text[],
    wide                  boolean NOT NULL DEFAULT false,
    disabled_at           timestamptz,
    ordered               boolean NOT NULL DEFAULT false,
    filter                json,
    filter_test           jsonpath,
    filter_items          jsonb,
    filter_cost           integer,
    template              json,
    success_statuses      integer[],
    later_signature       text,
    filled_headers        text[],
    oauth2                jsonb,
    tls                   jsonb,
    pull                  boolean NOT NULL DEFAULT false,
    imported_id           text COLLATE "C",
    PRIMARY KEY (id),
    CHECK (status = ANY (ARRAY['active', 'paused', 'disabled', 'deleted']))
);
CREATE INDEX deleted_endpoints_by_tenant ON hookd.endpoints (tenant, id) WHERE status = 'deleted';
CREATE UNIQUE INDEX endpoints_by_external_id ON hookd.endpoints (tenant, external_id) WHERE external_id IS NOT NULL AND status <> 'deleted';
CREATE INDEX endpoints_by_imported_id ON hookd.endpoints (tenant, imported_id) WHERE imported_id IS NOT NULL;
CREATE INDEX endpoints_by_seal ON hookd.endpoints (sealed_with);
CREATE INDEX endpoints_by_tenant ON hookd.endpoints (tenant, id) WHERE status <> 'deleted';
CREATE INDEX endpoints_deleted ON hookd.endpoints (updated_at) WHERE status = 'deleted';
CREATE INDEX endpoints_discover ON hookd.endpoints (txid);
CREATE INDEX endpoints_inactive ON hookd.endpoints (status, id) WHERE status = ANY (ARRAY['paused', 'disabled']);
CREATE INDEX endpoints_with_few_filters ON hookd.endpoints (tenant, id) WHERE NOT wide AND status <> 'deleted' AND status <> 'disabled';

CREATE TABLE hookd.erasures (
    id          bigint NOT NULL DEFAULT hookd.new_id(),
    tenant      text COLLATE "C" NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    finished_at timestamptz,
    events      bigint NOT NULL DEFAULT 0,
    since       timestamptz NOT NULL,
    until       timestamptz,
    deletion    bigint,
    deleted_at  timestamptz,
    grace       interval NOT NULL,
    stage       text NOT NULL DEFAULT 'deleting',
    stage_began timestamptz NOT NULL DEFAULT clock_timestamp(),
    reached     text,
    writers     text[],
    PRIMARY KEY (id)
);
CREATE INDEX erasures_by_tenant ON hookd.erasures (tenant, id);
CREATE INDEX erasures_running ON hookd.erasures (stage) WHERE finished_at IS NULL;

CREATE TABLE hookd.event_type_details (
    name          text COLLATE "C" NOT NULL,
    archived      boolean NOT NULL DEFAULT false,
    deprecated    boolean NOT NULL DEFAULT false,
    schemas       json,
    group_name    text,
    feature_flags text[],
    updated_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (name),
    FOREIGN KEY (name) REFERENCES hookd.event_types(name) ON DELETE CASCADE
);

CREATE TABLE hookd.event_types (
    name           text COLLATE "C" NOT NULL,
    description    text,
    example        json,
    schema         json,
    key_fields     text[],
    retry_schedule interval[],
    retry_window   interval,
    guarantee      hookd.guarantee,
    created_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (name)
);
CREATE INDEX event_types_by_age ON hookd.event_types (created_at, name);

CREATE TABLE hookd.events (
    event_id          uuid NOT NULL,
    occurred_at       timestamptz NOT NULL,
    deliver_at        timestamptz,
    kept              boolean NOT NULL,
    tenant            text COLLATE "C" NOT NULL,
    type              text COLLATE "C" NOT NULL,
    channels          text[],
    reference         text COLLATE "C",
    idempotency_key   text COLLATE "C",
    only_endpoint     bigint,
    data              bytea,
    ordering_key      text COLLATE "C",
    ordering_position bigint,
    content_type      text,
    traceparent       text,
    tracestate        text,
    tags              text[],
    request_key       text,
    PRIMARY KEY (event_id, kept)
) PARTITION BY LIST (kept);
CREATE INDEX events_by_key ON hookd.events (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX events_by_reference ON hookd.events (reference, event_id) WHERE reference IS NOT NULL;
CREATE INDEX events_by_tenant ON hookd.events (tenant, event_id) WHERE tenant IS NOT NULL;
CREATE INDEX events_by_type ON hookd.events (type, event_id) WHERE type IS NOT NULL;

CREATE TABLE hookd.events_daily PARTITION OF hookd.events FOR VALUES IN (false) PARTITION BY RANGE (event_id);

CREATE TABLE hookd.events_kept PARTITION OF hookd.events FOR VALUES IN (true);

CREATE TABLE hookd.follow_ups (
    id           bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    due_at       timestamptz NOT NULL DEFAULT now(),
    subject      bigint,
    event_id     uuid,
    reached      bigint,
    stage        integer NOT NULL DEFAULT 0,
    failures     integer NOT NULL DEFAULT 0,
    tenant       text COLLATE "C" NOT NULL,
    kind         text NOT NULL,
    endpoint_ids bigint[],
    event_ids    uuid[],
    PRIMARY KEY (id)
) WITH (vacuum_truncate=off, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=5000);
CREATE INDEX follow_ups_due ON hookd.follow_ups (tenant, due_at) WITH (deduplicate_items=off);
CREATE INDEX follow_ups_ordering ON hookd.follow_ups (subject) WHERE kind = 'apply_order';

CREATE TABLE hookd.former_key_fields (
    name       text COLLATE "C" NOT NULL,
    until      timestamptz NOT NULL,
    key_fields text[],
    PRIMARY KEY (name, until)
);

CREATE TABLE hookd.former_subscriptions (
    endpoint_id bigint NOT NULL,
    since       timestamptz NOT NULL,
    until       timestamptz NOT NULL,
    disabled    boolean NOT NULL,
    event_types text[],
    channels    text[],
    filter      json,
    filter_test jsonpath,
    PRIMARY KEY (endpoint_id, until),
    FOREIGN KEY (endpoint_id) REFERENCES hookd.endpoints(id) ON DELETE CASCADE
);

CREATE TABLE hookd.gaps (
    id          bigint NOT NULL DEFAULT hookd.new_id(),
    endpoint_id bigint NOT NULL,
    since       timestamptz NOT NULL,
    until       timestamptz NOT NULL,
    missed      bigint,
    counted_at  timestamptz,
    tenant      text COLLATE "C" NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY (endpoint_id) REFERENCES hookd.endpoints(id) ON DELETE CASCADE
);
CREATE INDEX gaps_by_endpoint ON hookd.gaps (endpoint_id, id);
CREATE INDEX gaps_by_tenant ON hookd.gaps (tenant, id);

CREATE TABLE hookd.gathered (
    endpoint_id bigint NOT NULL,
    type        text NOT NULL,
    due_at      timestamptz NOT NULL DEFAULT now(),
    count       bigint NOT NULL,
    event_ids   uuid[] NOT NULL,
    last_error  text,
    PRIMARY KEY (endpoint_id, type)
) WITH (fillfactor=50);
CREATE INDEX gathered_due ON hookd.gathered (due_at);

CREATE TABLE hookd.idempotency_keys (
    event_id uuid NOT NULL,
    tenant   text COLLATE "C" NOT NULL,
    key      text COLLATE "C" NOT NULL,
    digest   bytea NOT NULL,
    archived jsonb,
    PRIMARY KEY (tenant, key)
);
CREATE INDEX idempotency_keys_by_age ON hookd.idempotency_keys USING brin (event_id) WITH (autosummarize='on');

CREATE TABLE hookd.inboxes (
    recipient  text NOT NULL,
    mails      integer NOT NULL DEFAULT 0,
    next_at    timestamptz NOT NULL DEFAULT now(),
    has_untold boolean NOT NULL DEFAULT true,
    tenant     text COLLATE "C",
    round      bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (recipient)
);
CREATE INDEX inboxes_by_tenant ON hookd.inboxes (tenant, round) WHERE has_untold;
CREATE INDEX inboxes_due ON hookd.inboxes (has_untold, next_at);
CREATE INDEX inboxes_in_turn ON hookd.inboxes (round, next_at) WHERE has_untold;

CREATE TABLE hookd.keys (
    id            bigint NOT NULL DEFAULT hookd.new_id(),
    hash          bytea NOT NULL,
    name          text NOT NULL,
    role          text NOT NULL,
    tenant        text COLLATE "C",
    read_only     boolean NOT NULL,
    expires_at    timestamptz,
    created_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    endpoint_id   bigint,
    theme         text,
    show_payloads boolean NOT NULL DEFAULT true,
    return_url    text,
    replaceable   boolean NOT NULL DEFAULT false,
    session_id    text,
    feature_flags text[],
    PRIMARY KEY (id),
    UNIQUE (hash),
    CHECK (
CASE
    WHEN endpoint_id IS NULL THEN role = ANY (ARRAY['admin', 'publish', 'read', 'portal'])
    ELSE role = 'pull'
END) NOT VALID,
    CHECK (tenant <> ALL (ARRAY['', 'hookd'])),
    CHECK (role <> 'portal' OR tenant IS NOT NULL AND expires_at IS NOT NULL)
);
CREATE INDEX keys_by_expiry ON hookd.keys (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX keys_by_tenant ON hookd.keys (tenant, id);
CREATE INDEX keys_not_portal ON hookd.keys (id) WHERE role <> 'portal';

CREATE TABLE hookd.lags (
    endpoint_id bigint NOT NULL,
    due_at      timestamptz NOT NULL,
    PRIMARY KEY (endpoint_id)
);
CREATE INDEX lags_in_order ON hookd.lags (due_at, endpoint_id);

CREATE TABLE hookd.loans (
    id               bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    endpoint_id      bigint NOT NULL,
    asked_at         timestamptz NOT NULL DEFAULT clock_timestamp(),
    low              uuid NOT NULL,
    high             uuid,
    until            uuid NOT NULL,
    endpoint_version integer NOT NULL,
    only_missed      boolean NOT NULL,
    tenant           text COLLATE "C" NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX loans_asked ON hookd.loans (tenant, id) WHERE high IS NULL;
CREATE INDEX loans_by_endpoint ON hookd.loans (endpoint_id, low);

CREATE TABLE hookd.migrations (
    version    integer NOT NULL,
    name       text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now(),
    checksum   text,
    PRIMARY KEY (version)
);

CREATE TABLE hookd.notices (
    id            bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    endpoint_id   bigint NOT NULL,
    at            timestamptz NOT NULL DEFAULT clock_timestamp(),
    type          text NOT NULL,
    failing_since timestamptz,
    last_error    text,
    reason        text,
    count         bigint,
    event_ids     uuid[],
    tenant        text COLLATE "C",
    round         bigint NOT NULL DEFAULT 0,
    held_until    timestamptz,
    PRIMARY KEY (id)
) WITH (vacuum_truncate=off, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=5000);
CREATE INDEX notices_by_tenant ON hookd.notices (tenant, round);
CREATE INDEX notices_gone ON hookd.notices (id) WHERE type = 'gone';
CREATE INDEX notices_in_turn ON hookd.notices (round, id);

CREATE TABLE hookd.open_ids (
    only_row boolean NOT NULL DEFAULT true,
    ids      hookd.event_id_multirange NOT NULL,
    PRIMARY KEY (only_row),
    CHECK (only_row)
);

CREATE TABLE hookd.outages (
    endpoint_id bigint NOT NULL,
    began_at    timestamptz NOT NULL,
    ended_at    timestamptz,
    disabled    boolean NOT NULL
);
CREATE INDEX outages_by_endpoint ON hookd.outages (endpoint_id);

CREATE TABLE hookd.outbox (
    id         bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    message_id uuid NOT NULL DEFAULT gen_random_uuid(),
    written_at timestamptz NOT NULL DEFAULT now(),
    due_at     timestamptz NOT NULL DEFAULT now(),
    tries      integer NOT NULL DEFAULT 0,
    recipient  text NOT NULL,
    subject    text NOT NULL,
    body       text NOT NULL,
    tenant     text COLLATE "C",
    round      bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (id)
);
CREATE INDEX outbox_by_recipient ON hookd.outbox (recipient, id);
CREATE INDEX outbox_by_tenant ON hookd.outbox (tenant, round);
CREATE INDEX outbox_due ON hookd.outbox (due_at);
CREATE INDEX outbox_in_turn ON hookd.outbox (round, id);

CREATE TABLE hookd.pending_fences (
    txid    xid8 NOT NULL DEFAULT pg_current_xact_id(),
    version integer NOT NULL,
    PRIMARY KEY (txid, version),
    TRIGGER DEFERRABLE INITIALLY DEFERRED
);

CREATE TABLE hookd.pull_leases (
    endpoint_id bigint NOT NULL,
    event_id    uuid NOT NULL,
    claim_token bigint NOT NULL,
    lease_until timestamptz NOT NULL,
    tenant      text COLLATE "C" NOT NULL,
    PRIMARY KEY (endpoint_id, event_id, claim_token)
) WITH (vacuum_truncate=off, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=10000);
CREATE INDEX pull_leases_by_end ON hookd.pull_leases (lease_until);
CREATE INDEX pull_leases_by_tenant ON hookd.pull_leases (tenant, lease_until);

CREATE TABLE hookd.pull_usage (
    endpoint_id bigint NOT NULL,
    leased      integer NOT NULL DEFAULT 0,
    empty_at    timestamptz NOT NULL DEFAULT '1970-01-01 00:00:00+00'::timestamptz,
    PRIMARY KEY (endpoint_id),
    FOREIGN KEY (endpoint_id) REFERENCES hookd.endpoints(id) ON DELETE CASCADE
) WITH (fillfactor=50);

CREATE TABLE hookd.queue (
    event_id             uuid NOT NULL,
    endpoint_id          bigint NOT NULL,
    due_at               timestamptz,
    txid                 xid8 NOT NULL DEFAULT pg_current_xact_id(),
    window_start         timestamptz NOT NULL,
    claim_token          bigint,
    claimed_at           timestamptz,
    lease_until          timestamptz,
    replay_id            bigint,
    size                 integer NOT NULL,
    attempt_count        integer NOT NULL DEFAULT 0,
    schedule_start       integer NOT NULL DEFAULT 0,
    lookup_count         integer NOT NULL DEFAULT 0,
    sent_revision        integer,
    last_status_code     integer,
    unresolved           boolean NOT NULL DEFAULT false,
    erased               boolean NOT NULL DEFAULT false,
    tenant               text COLLATE "C" NOT NULL,
    type                 text COLLATE "C" NOT NULL,
    trigger              text,
    sent_guarantee       text,
    last_error           text,
    result_id            text,
    stop_reason          text,
    replay_ids           bigint[],
    deferred_stop_reason text,
    is_test              boolean NOT NULL DEFAULT false,
    ordering_key         text COLLATE "C",
    ordering_position    bigint,
    held                 boolean NOT NULL DEFAULT false,
    held_until           timestamptz,
    window_spent         interval,
    PRIMARY KEY (event_id, endpoint_id),
    CHECK (num_nulls(claim_token, claimed_at, lease_until) = ANY (ARRAY[0, 3])),
    CHECK (
CASE
    WHEN held THEN due_at IS NULL OR stop_reason IS NOT NULL
    ELSE due_at IS NOT NULL OR unresolved
END) NOT VALID
) WITH (fillfactor=38, vacuum_truncate=off, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=50000, autovacuum_vacuum_cost_delay=0);
CREATE INDEX queue_by_endpoint ON hookd.queue (endpoint_id, event_id);
CREATE INDEX queue_by_key ON hookd.queue (endpoint_id, held, ordering_key, ordering_position) WHERE ordering_key IS NOT NULL;
CREATE INDEX queue_by_replay ON hookd.queue (replay_id, endpoint_id, due_at) WHERE replay_id IS NOT NULL;
CREATE INDEX queue_by_tenant ON hookd.queue (tenant, event_id, endpoint_id) WHERE tenant IS NOT NULL;
CREATE INDEX queue_claim ON hookd.queue (endpoint_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX queue_discover ON hookd.queue (txid);
CREATE INDEX queue_unresolved ON hookd.queue (event_id, endpoint_id) WHERE unresolved;

CREATE TABLE hookd.reconciliations (
    event_id      uuid NOT NULL,
    endpoint_id   bigint NOT NULL,
    at            timestamptz NOT NULL DEFAULT clock_timestamp(),
    attempt       integer NOT NULL,
    status_code   integer,
    tenant        text COLLATE "C" NOT NULL,
    kind          text NOT NULL,
    result        text NOT NULL,
    result_id     text,
    note          text,
    not_processed boolean NOT NULL DEFAULT false,
    PRIMARY KEY (event_id, endpoint_id, at),
    CHECK (kind = ANY (ARRAY['lookup', 'resolution'])),
    CHECK (result = ANY (ARRAY['processed', 'not_received', 'inconclusive', 'delivered', 'resend', 'give_up']))
);

CREATE TABLE hookd.releases (
    name  text NOT NULL,
    since timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name)
);

CREATE TABLE hookd.replay_outcomes (
    replay_id   bigint NOT NULL,
    id          bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    endpoint_id bigint NOT NULL,
    outcome     text NOT NULL,
    PRIMARY KEY (replay_id, id)
) WITH (vacuum_truncate=off, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=10000);

CREATE TABLE hookd.replay_parts (
    replay_id   bigint NOT NULL,
    endpoint_id bigint NOT NULL,
    due_at      timestamptz DEFAULT clock_timestamp(),
    counting    boolean NOT NULL DEFAULT true,
    reached     uuid,
    total       bigint NOT NULL DEFAULT 0,
    queued      bigint NOT NULL DEFAULT 0,
    skipped     bigint NOT NULL DEFAULT 0,
    safe        bigint NOT NULL DEFAULT 0,
    uncertain   bigint NOT NULL DEFAULT 0,
    duplicate   bigint NOT NULL DEFAULT 0,
    impossible  bigint NOT NULL DEFAULT 0,
    stock       integer NOT NULL DEFAULT 0,
    waiting     integer NOT NULL DEFAULT 0,
    oldest      timestamptz NOT NULL DEFAULT '-infinity'::timestamptz,
    gap         interval NOT NULL DEFAULT '00:00:00'::interval,
    tenant      text COLLATE "C",
    failures    integer NOT NULL DEFAULT 0,
    revisit     uuid,
    PRIMARY KEY (replay_id, endpoint_id),
    FOREIGN KEY (replay_id) REFERENCES hookd.replays(id) ON DELETE CASCADE
);
CREATE INDEX replay_parts_by_endpoint ON hookd.replay_parts (endpoint_id) WHERE due_at IS NOT NULL;
CREATE INDEX replay_parts_by_tenant ON hookd.replay_parts (tenant, due_at) WITH (deduplicate_items=off) WHERE due_at IS NOT NULL;

CREATE TABLE hookd.replayed_deliveries (
    replay_id   bigint NOT NULL,
    event_id    uuid NOT NULL,
    endpoint_id bigint NOT NULL,
    old_time    timestamptz,
    old_status  text NOT NULL,
    old_reason  text,
    PRIMARY KEY (replay_id, event_id, endpoint_id)
);

CREATE TABLE hookd.replays (
    id           bigint NOT NULL DEFAULT hookd.new_id(),
    endpoint_id  bigint,
    kind         text NOT NULL,
    tenant       text COLLATE "C" NOT NULL,
    selection    text NOT NULL,
    types        text[],
    since        timestamptz,
    until        timestamptz,
    dry_run      boolean NOT NULL DEFAULT false,
    outage_began timestamptz,
    status       text NOT NULL DEFAULT 'running',
    created_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    finished_at  timestamptz,
    reason       text,
    dry_run_id   bigint,
    startable    boolean NOT NULL DEFAULT false,
    tracked      boolean NOT NULL DEFAULT false,
    withdrawn_at timestamptz,
    unfinished   integer NOT NULL DEFAULT 1,
    uncounted    integer NOT NULL DEFAULT 1,
    total        bigint NOT NULL DEFAULT 0,
    queued       bigint NOT NULL DEFAULT 0,
    skipped      bigint NOT NULL DEFAULT 0,
    skipped_by   jsonb NOT NULL DEFAULT '{}'::jsonb,
    verdicts     jsonb NOT NULL DEFAULT '{}'::jsonb,
    outcomes     jsonb NOT NULL DEFAULT '{}'::jsonb,
    PRIMARY KEY (id),
    CHECK (kind = ANY (ARRAY['replay', 'purge'])),
    CHECK (selection = ANY (ARRAY['dead', 'missed', 'undelivered', 'all', 'pending', 'waiting'])),
    CHECK (status = ANY (ARRAY['running', 'done', 'cancelled']))
);
CREATE UNIQUE INDEX replays_by_dry_run ON hookd.replays (dry_run_id) WHERE dry_run_id IS NOT NULL;
CREATE INDEX replays_by_endpoint ON hookd.replays (endpoint_id, id);
CREATE INDEX replays_by_tenant ON hookd.replays (tenant, id);
CREATE INDEX replays_running ON hookd.replays (tenant) WHERE status = 'running';

CREATE TABLE hookd.rollups (
    endpoint_id bigint NOT NULL,
    start       timestamptz NOT NULL,
    tenant      text COLLATE "C" NOT NULL,
    step        text COLLATE "C" NOT NULL,
    counts      hookd.counts NOT NULL,
    PRIMARY KEY (endpoint_id, tenant, start, step)
) WITH (fillfactor=85);
CREATE INDEX rollups_by_step ON hookd.rollups (step, start);

CREATE TABLE hookd.room_probe (
    filler name COLLATE "C" NOT NULL
) WITH (fillfactor=10);

CREATE TABLE hookd.routes (
    endpoint_id bigint NOT NULL,
    is_channel  boolean NOT NULL,
    suffices    boolean NOT NULL,
    tenant      text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant, is_channel, name, endpoint_id)
);

CREATE TABLE hookd.settings (
    only_row       boolean NOT NULL DEFAULT true,
    max_event_size integer NOT NULL DEFAULT 1048576,
    retry_schedule interval[] NOT NULL DEFAULT '{}'::interval[],
    retry_window   interval,
    PRIMARY KEY (only_row),
    CHECK (only_row)
);

CREATE TABLE hookd.stale_copies (
    id         bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    event_id   uuid NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (id)
);
CREATE INDEX stale_copies_by_event ON hookd.stale_copies (event_id);

CREATE TABLE hookd.tallies (
    at           timestamptz NOT NULL DEFAULT statement_timestamp(),
    amount       integer NOT NULL DEFAULT 1,
    measure      text COLLATE "C" NOT NULL,
    tenants      text[] COLLATE "C",
    endpoint_ids bigint[],
    durations    integer[]
) WITH (toast_tuple_target=8160, vacuum_truncate=off, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=10000);

CREATE TABLE hookd.tenant_limits (
    tenant          text COLLATE "C" NOT NULL,
    publish_rate    double precision,
    max_endpoints   integer,
    rate_limit      double precision,
    max_concurrency integer,
    guarantee       hookd.guarantee,
    version         integer NOT NULL DEFAULT 1,
    txid            xid8 NOT NULL DEFAULT pg_current_xact_id(),
    PRIMARY KEY (tenant)
);
CREATE INDEX tenant_limits_discover ON hookd.tenant_limits (txid);

CREATE TABLE hookd.tenants (
    tenant     text COLLATE "C" NOT NULL,
    name       text,
    email      text,
    metadata   json,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (tenant)
);
CREATE INDEX tenants_by_age ON hookd.tenants (created_at, tenant);

CREATE TABLE hookd.turns (
    id          bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    due_at      timestamptz NOT NULL,
    rests_until timestamptz,
    slow_until  timestamptz,
    tenant      text COLLATE "C" NOT NULL,
    PRIMARY KEY (id)
) WITH (vacuum_truncate=off, autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=5000);
CREATE INDEX turns_by_tenant ON hookd.turns (tenant);
CREATE INDEX turns_due ON hookd.turns (due_at);

CREATE TABLE hookd.untold (
    recipient     text NOT NULL,
    endpoint_id   bigint NOT NULL,
    type          text NOT NULL,
    notice_id     bigint NOT NULL,
    times         bigint NOT NULL,
    failing_since timestamptz,
    last_error    text,
    reason        text,
    PRIMARY KEY (recipient, endpoint_id, type)
);

CREATE TABLE hookd.versions (
    only_row      boolean NOT NULL DEFAULT true,
    code_version  integer NOT NULL DEFAULT 20,
    code_checksum text,
    oldest_daemon integer NOT NULL DEFAULT 20,
    PRIMARY KEY (only_row),
    CHECK (only_row)
);
