-- One row for each event and listener. Completing a row adds a second entry beside its first in each
-- index of all rows, so those are filled only by half: a page split costs more than the entries.
CREATE TABLE {qualifier}event_publication (
    id                     BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY WITH (fillfactor = 48),
    lane                   BIGINT NOT NULL,
    completion_attempts    BIGINT NOT NULL DEFAULT 0,
    failures               BIGINT NOT NULL DEFAULT 0,
    crashes                BIGINT NOT NULL DEFAULT 0,
    publication_date       TIMESTAMPTZ NOT NULL,
    processing_date        TIMESTAMPTZ,
    first_failure_date     TIMESTAMPTZ,
    next_attempt_date      TIMESTAMPTZ,
    last_resubmission_date TIMESTAMPTZ,
    completion_date        TIMESTAMPTZ,
    event_id               UUID NOT NULL,
    ordered                BOOLEAN NOT NULL,
    requeued               BOOLEAN NOT NULL DEFAULT FALSE, -- it may be ready behind rows that were read
    status                 TEXT NOT NULL DEFAULT 'PUBLISHED',
    waits_for              TEXT, -- 'TIME', 'OPERATOR' or 'KEY'; NULL when ready or finished
    listener_id            TEXT COLLATE "C" NOT NULL,
    event_type             TEXT NOT NULL,
    ordering_key           TEXT COLLATE "C",
    serialized_event       TEXT NOT NULL,
    metadata               TEXT,
    last_error             TEXT
) WITH (
    -- Reads step over dead index entries, so vacuum by their number, not by the history's size.
    autovacuum_vacuum_scale_factor = 0.01,
    autovacuum_vacuum_threshold = 20000
);

CREATE INDEX {prefix}event_publication_incomplete ON {qualifier}event_publication (id)
    WHERE completion_date IS NULL;
CREATE INDEX {prefix}event_publication_ready ON {qualifier}event_publication (listener_id, lane, id)
    WHERE completion_date IS NULL AND waits_for IS NULL;
-- No other index is in the order of `id + 0`, so no plan can mistake one for this.
CREATE INDEX {prefix}event_publication_requeued ON {qualifier}event_publication (listener_id, lane, (id + 0))
    WHERE completion_date IS NULL AND waits_for IS NULL AND requeued;
CREATE INDEX {prefix}event_publication_timed ON {qualifier}event_publication (listener_id, next_attempt_date)
    WHERE waits_for = 'TIME';
CREATE INDEX {prefix}event_publication_parked ON {qualifier}event_publication (listener_id, ordering_key, id)
    WHERE waits_for = 'KEY';
CREATE INDEX {prefix}event_publication_blocking ON {qualifier}event_publication (listener_id, ordering_key, id)
    WHERE ordered AND waits_for IN ('TIME', 'OPERATOR');

-- For operators. Keys are hashed, so that no plan of the dispatcher can walk a key's history.
CREATE INDEX {prefix}event_publication_failed ON {qualifier}event_publication (listener_id, status, id)
    WHERE status IN ('FAILED', 'ABANDONED');
CREATE INDEX {prefix}event_publication_event ON {qualifier}event_publication (event_id) WITH (fillfactor = 48);
CREATE INDEX {prefix}event_publication_key ON {qualifier}event_publication (hashtext(ordering_key), id)
    WITH (fillfactor = 48) WHERE ordering_key IS NOT NULL;

CREATE TABLE {qualifier}event_publication_archive (LIKE {qualifier}event_publication, PRIMARY KEY (id));
CREATE INDEX {prefix}event_publication_archive_event ON {qualifier}event_publication_archive (event_id);
CREATE INDEX {prefix}event_publication_archive_key ON {qualifier}event_publication_archive (hashtext(ordering_key), id)
    WHERE ordering_key IS NOT NULL;

-- One row for each message that a subscriber has handled.
CREATE TABLE {qualifier}modulith_inbox (
    publication_date TIMESTAMPTZ NOT NULL,
    completion_date  TIMESTAMPTZ NOT NULL,
    subscriber       TEXT COLLATE "C" NOT NULL,
    message_key      TEXT COLLATE "C" NOT NULL,
    listener_id      TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (subscriber, message_key)
);
CREATE INDEX {prefix}modulith_inbox_age ON {qualifier}modulith_inbox (completion_date);

CREATE TABLE {qualifier}modulith_listener (
    id          TEXT COLLATE "C" PRIMARY KEY,
    profile     TEXT NOT NULL,
    calendar    TEXT NOT NULL DEFAULT '', -- how far its time events have been published
    last_start  UUID NOT NULL,
    paused      BOOLEAN NOT NULL DEFAULT FALSE,
    revision    BIGINT NOT NULL DEFAULT 0
);

-- What the charts show: one row for each minute in which a listener had work.
CREATE TABLE {qualifier}modulith_sample (
    minute      BIGINT NOT NULL,
    handled     BIGINT NOT NULL,
    failed      BIGINT NOT NULL,
    backlog     BIGINT NOT NULL,
    lag_ms      BIGINT NOT NULL,
    listener_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (minute, listener_id)
);

CREATE TABLE {qualifier}modulith_instance (
    id        UUID PRIMARY KEY,
    lease_end TIMESTAMPTZ NOT NULL,
    leaving   BOOLEAN NOT NULL DEFAULT FALSE,
    manifest  TEXT NOT NULL
);

-- A free lane has no row. A row without an owner is the lane of an instance that died.
CREATE TABLE {qualifier}modulith_lane (
    listener_id TEXT COLLATE "C" NOT NULL,
    lane        BIGINT NOT NULL,
    owner       UUID REFERENCES {qualifier}modulith_instance ON DELETE SET NULL,
    inherited   BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (listener_id, lane)
);

-- The statements that run most often are functions, because a function can carry planner
-- settings at no extra round trip. Without them, a plan made while the table was small, or while
-- nothing was waiting, scans the whole backlog once there is one.

CREATE FUNCTION {qualifier}modulith_read(
    listener TEXT, lanes BIGINT[], skip BIGINT[], per_lane BIGINT, bytes BIGINT, from_id BIGINT, only_key TEXT,
    floors BIGINT[], skip_under_floors BIGINT[]
) RETURNS TABLE (
    id BIGINT, lane BIGINT, event_id UUID, event_type TEXT, ordering_key TEXT, serialized_event TEXT,
    metadata TEXT, publication_date TIMESTAMPTZ, started BOOLEAN, completion_attempts BIGINT,
    failures BIGINT, crashes BIGINT, place TEXT
) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan SET work_mem = '32MB'
AS $$
#variable_conflict use_column
DECLARE
    -- Mostly no key is held up, and then no row needs a look-up of its own.
    any_held_up BOOLEAN;
BEGIN
    SELECT (SELECT id FROM {qualifier}event_publication WHERE listener_id = listener AND waits_for = 'KEY'
            ORDER BY ordering_key, id LIMIT 1) IS NOT NULL
        OR (SELECT id FROM {qualifier}event_publication WHERE listener_id = listener
            AND ordered AND waits_for IN ('TIME', 'OPERATOR') ORDER BY ordering_key, id LIMIT 1) IS NOT NULL
    INTO any_held_up FROM {qualifier}modulith_listener WHERE id = listener AND NOT paused;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    RETURN QUERY
    SELECT id, lane, event_id, event_type, ordering_key, serialized_event, metadata, publication_date,
        started, completion_attempts, failures, crashes,
        CASE
            WHEN NOT ordered THEN NULL
            WHEN NOT any_held_up THEN 'clear'
            WHEN page.id > (
                SELECT id FROM {qualifier}event_publication WHERE listener_id = listener
                AND ordered AND waits_for IN ('TIME', 'OPERATOR')
                AND ordering_key BETWEEN page.ordering_key AND page.ordering_key ORDER BY ordering_key, id LIMIT 1
            ) THEN 'blocked'
            ELSE coalesce((
                SELECT CASE WHEN id < page.id THEN 'blocked' ELSE 'ahead' END
                FROM {qualifier}event_publication WHERE listener_id = listener AND waits_for = 'KEY'
                AND ordering_key BETWEEN page.ordering_key AND page.ordering_key ORDER BY ordering_key, id LIMIT 1
            ), 'clear')
        END
    FROM (
        SELECT front.*, sum(octet_length(serialized_event)) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING)
            - octet_length(serialized_event) AS bytes_before
        FROM (
            SELECT wanted, floors[wanted + 1] AS floor_id, least(floors[wanted + 1] + 1, (
                SELECT id FROM {qualifier}event_publication
                WHERE listener_id = listener AND lane = wanted
                    AND completion_date IS NULL AND waits_for IS NULL AND requeued
                ORDER BY id + 0 LIMIT 1
            )) AS first_id
            FROM unnest(lanes) AS wanted OFFSET 0
        ) AS starts, LATERAL (
            SELECT id, lane, event_id, event_type, ordering_key, serialized_event, metadata, publication_date,
                status = 'PROCESSING' AS started, completion_attempts, failures, crashes, ordered
            FROM {qualifier}event_publication
            WHERE listener_id = listener AND completion_date IS NULL AND waits_for IS NULL
                AND lane BETWEEN wanted AND wanted AND id >= first_id AND id + 0 >= from_id
                AND id NOT IN (SELECT unnest(skip))
                AND (id > floor_id OR id NOT IN (SELECT unnest(skip_under_floors)))
                AND (only_key IS NULL OR ordered AND ordering_key = only_key)
            ORDER BY lane, id LIMIT per_lane
        ) AS front
    ) AS page
    WHERE bytes_before < bytes
    ORDER BY id;
END
$$;

CREATE FUNCTION {qualifier}modulith_newest(known BIGINT) RETURNS BIGINT LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN coalesce((SELECT id FROM {qualifier}event_publication WHERE id > known ORDER BY id DESC LIMIT 1), known);
END
$$;

-- For a handler, an error keeps the COMMIT that follows from running.
CREATE FUNCTION {qualifier}modulith_complete(ids BIGINT[], mode TEXT, completed_at TIMESTAMPTZ, for_handler BOOLEAN)
RETURNS VOID LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan SET lock_timeout = '20s'
AS $$
DECLARE
    completed BIGINT;
BEGIN
    IF mode = 'DELETE' THEN
        DELETE FROM {qualifier}event_publication WHERE id = ANY (ids) AND completion_date IS NULL;
    ELSE
        UPDATE {qualifier}event_publication
        SET status = 'COMPLETED', completion_date = completed_at, waits_for = NULL,
            completion_attempts = completion_attempts + CAST(status <> 'PROCESSING' AS INTEGER)
        WHERE id = ANY (ids) AND completion_date IS NULL;
    END IF;
    GET DIAGNOSTICS completed = ROW_COUNT;
    IF for_handler AND current_setting('modulith.open', TRUE) IS DISTINCT FROM 'yes' THEN
        RAISE no_active_sql_transaction USING MESSAGE = 'the transaction of a handler had ended';
    ELSIF for_handler AND completed < cardinality(ids) THEN
        RAISE no_data_found USING MESSAGE = 'an event was finished elsewhere, so its handler is rolled back';
    END IF;

    IF mode = 'ARCHIVE' THEN
        WITH moved AS (
            DELETE FROM {qualifier}event_publication WHERE id = ANY (ids) AND status = 'COMPLETED' RETURNING *
        )
        INSERT INTO {qualifier}event_publication_archive SELECT * FROM moved;
    END IF;
END
$$;
