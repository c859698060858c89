BEGIN;
CREATE TABLE IF NOT EXISTS modulith_version (version BIGINT PRIMARY KEY, breaking INTEGER NOT NULL DEFAULT 1);

-- Migration 1
-- One row for each event and listener. Completing a row adds a second entry beside its first in each
-- index of all rows, so those are filled only by half: a page split costs more than the entries.
CREATE TABLE event_publication (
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

CREATE INDEX event_publication_incomplete ON event_publication (id)
    WHERE completion_date IS NULL;
CREATE INDEX event_publication_ready ON event_publication (listener_id, lane, id)
    WHERE completion_date IS NULL AND waits_for IS NULL;
-- No other index is in the order of `id + 0`, so no plan can mistake one for this.
CREATE INDEX event_publication_requeued ON event_publication (listener_id, lane, (id + 0))
    WHERE completion_date IS NULL AND waits_for IS NULL AND requeued;
CREATE INDEX event_publication_timed ON event_publication (listener_id, next_attempt_date)
    WHERE waits_for = 'TIME';
CREATE INDEX event_publication_parked ON event_publication (listener_id, ordering_key, id)
    WHERE waits_for = 'KEY';
CREATE INDEX event_publication_blocking ON event_publication (listener_id, ordering_key, id)
    WHERE ordered AND waits_for IN ('TIME', 'OPERATOR');

-- For operators. Keys are hashed, so that no plan of the dispatcher can walk a key's history.
CREATE INDEX event_publication_failed ON event_publication (listener_id, status, id)
    WHERE status IN ('FAILED', 'ABANDONED');
CREATE INDEX event_publication_event ON event_publication (event_id) WITH (fillfactor = 48);
CREATE INDEX event_publication_key ON event_publication (hashtext(ordering_key), id)
    WITH (fillfactor = 48) WHERE ordering_key IS NOT NULL;

CREATE TABLE event_publication_archive (LIKE event_publication, PRIMARY KEY (id));
CREATE INDEX event_publication_archive_event ON event_publication_archive (event_id);
CREATE INDEX event_publication_archive_key ON event_publication_archive (hashtext(ordering_key), id)
    WHERE ordering_key IS NOT NULL;

-- One row for each message that a subscriber has handled.
CREATE TABLE modulith_inbox (
    publication_date TIMESTAMPTZ NOT NULL,
    completion_date  TIMESTAMPTZ NOT NULL,
    subscriber       TEXT COLLATE "C" NOT NULL,
    message_key      TEXT COLLATE "C" NOT NULL,
    listener_id      TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (subscriber, message_key)
);
CREATE INDEX modulith_inbox_age ON modulith_inbox (completion_date);

CREATE TABLE modulith_listener (
    id          TEXT COLLATE "C" PRIMARY KEY,
    profile     TEXT NOT NULL,
    calendar    TEXT NOT NULL DEFAULT '', -- how far its time events have been published
    last_start  UUID NOT NULL,
    paused      BOOLEAN NOT NULL DEFAULT FALSE,
    revision    BIGINT NOT NULL DEFAULT 0
);

-- What the charts show: one row for each minute in which a listener had work.
CREATE TABLE modulith_sample (
    minute      BIGINT NOT NULL,
    handled     BIGINT NOT NULL,
    failed      BIGINT NOT NULL,
    backlog     BIGINT NOT NULL,
    lag_ms      BIGINT NOT NULL,
    listener_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (minute, listener_id)
);

CREATE TABLE modulith_instance (
    id        UUID PRIMARY KEY,
    lease_end TIMESTAMPTZ NOT NULL,
    leaving   BOOLEAN NOT NULL DEFAULT FALSE,
    manifest  TEXT NOT NULL
);

-- A free lane has no row. A row without an owner is the lane of an instance that died.
CREATE TABLE modulith_lane (
    listener_id TEXT COLLATE "C" NOT NULL,
    lane        BIGINT NOT NULL,
    owner       UUID REFERENCES modulith_instance ON DELETE SET NULL,
    inherited   BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (listener_id, lane)
);

-- The statements that run most often are functions, because a function can carry planner
-- settings at no extra round trip. Without them, a plan made while the table was small, or while
-- nothing was waiting, scans the whole backlog once there is one.

CREATE FUNCTION modulith_read(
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
    SELECT (SELECT id FROM event_publication WHERE listener_id = listener AND waits_for = 'KEY'
            ORDER BY ordering_key, id LIMIT 1) IS NOT NULL
        OR (SELECT id FROM event_publication WHERE listener_id = listener
            AND ordered AND waits_for IN ('TIME', 'OPERATOR') ORDER BY ordering_key, id LIMIT 1) IS NOT NULL
    INTO any_held_up FROM modulith_listener WHERE id = listener AND NOT paused;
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
                SELECT id FROM event_publication WHERE listener_id = listener
                AND ordered AND waits_for IN ('TIME', 'OPERATOR')
                AND ordering_key BETWEEN page.ordering_key AND page.ordering_key ORDER BY ordering_key, id LIMIT 1
            ) THEN 'blocked'
            ELSE coalesce((
                SELECT CASE WHEN id < page.id THEN 'blocked' ELSE 'ahead' END
                FROM event_publication WHERE listener_id = listener AND waits_for = 'KEY'
                AND ordering_key BETWEEN page.ordering_key AND page.ordering_key ORDER BY ordering_key, id LIMIT 1
            ), 'clear')
        END
    FROM (
        SELECT front.*, sum(octet_length(serialized_event)) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING)
            - octet_length(serialized_event) AS bytes_before
        FROM (
            SELECT wanted, floors[wanted + 1] AS floor_id, least(floors[wanted + 1] + 1, (
                SELECT id FROM event_publication
                WHERE listener_id = listener AND lane = wanted
                    AND completion_date IS NULL AND waits_for IS NULL AND requeued
                ORDER BY id + 0 LIMIT 1
            )) AS first_id
            FROM unnest(lanes) AS wanted OFFSET 0
        ) AS starts, LATERAL (
            SELECT id, lane, event_id, event_type, ordering_key, serialized_event, metadata, publication_date,
                status = 'PROCESSING' AS started, completion_attempts, failures, crashes, ordered
            FROM event_publication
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

CREATE FUNCTION modulith_newest(known BIGINT) RETURNS BIGINT LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN coalesce((SELECT id FROM event_publication WHERE id > known ORDER BY id DESC LIMIT 1), known);
END
$$;

-- For a handler, an error keeps the COMMIT that follows from running.
CREATE FUNCTION modulith_complete(ids BIGINT[], mode TEXT, completed_at TIMESTAMPTZ, for_handler BOOLEAN)
RETURNS VOID LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan SET lock_timeout = '20s'
AS $$
DECLARE
    completed BIGINT;
BEGIN
    IF mode = 'DELETE' THEN
        DELETE FROM event_publication WHERE id = ANY (ids) AND completion_date IS NULL;
    ELSE
        UPDATE event_publication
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
            DELETE FROM event_publication WHERE id = ANY (ids) AND status = 'COMPLETED' RETURNING *
        )
        INSERT INTO event_publication_archive SELECT * FROM moved;
    END IF;
END
$$;

INSERT INTO modulith_version (version, breaking) VALUES (1, 1);

-- Migration 2
DROP FUNCTION modulith_read, modulith_newest, modulith_complete;

-- Tries out the last step of the upgrade, while release 0.1 can still go on if that would fail.
DO $$
DECLARE
    dependents TEXT;
BEGIN
    DROP TABLE event_publication, event_publication_archive;
    RAISE 'undo';
EXCEPTION
    WHEN raise_exception THEN NULL;
    WHEN dependent_objects_still_exist THEN
        GET STACKED DIAGNOSTICS dependents = PG_EXCEPTION_DETAIL;
        RAISE 'drop these for the upgrade, and create them again afterwards: %', dependents;
END $$;

-- The tables of format 2. Those of format 1 are set aside until their rows have been moved.
ALTER TABLE event_publication RENAME TO modulith_old_rows;
ALTER TABLE event_publication_archive RENAME TO modulith_old_archive;
ALTER TABLE modulith_old_rows ALTER id SET GENERATED BY DEFAULT;
CREATE TABLE modulith_moving (id BIGINT PRIMARY KEY, event BIGINT NOT NULL);

-- An instance of release 0.1 that wakes up can neither join nor take lanes.
DROP TABLE modulith_lane;
DELETE FROM modulith_instance;
ALTER TABLE modulith_instance ADD format BIGINT NOT NULL DEFAULT 1
    CONSTRAINT modulith_was_upgraded CHECK (format > 1);

-- While it has one, none of a listener's rows is read.
ALTER TABLE modulith_listener ADD backfill TEXT;

-- Each event once, whether or not anyone hears it. Its id is its position in the order of all.
CREATE TABLE modulith_event (
    id               BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    moved_from       BIGINT, -- its id while it was delayed
    publication_date TIMESTAMPTZ NOT NULL,
    due_date         TIMESTAMPTZ, -- only while it is delayed
    event_id         UUID NOT NULL,
    correlation_id   UUID,
    kind             TEXT NOT NULL,
    event_type       TEXT NOT NULL,
    ordering_key     TEXT COLLATE "C",
    metadata         TEXT,
    serialized_event TEXT NOT NULL
);
CREATE INDEX modulith_event_id ON modulith_event (event_id);
CREATE INDEX modulith_event_key ON modulith_event (hashtext(ordering_key), id)
    WHERE ordering_key IS NOT NULL;
CREATE INDEX modulith_event_correlation ON modulith_event (correlation_id)
    WHERE correlation_id IS NOT NULL;
CREATE INDEX modulith_event_due ON modulith_event (due_date, id) WHERE due_date IS NOT NULL;

-- One row for each event that a listener has yet to finish.
CREATE TABLE modulith_delivery (
    id                     BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    event                  BIGINT NOT NULL,
    lane                   BIGINT NOT NULL,
    completion_attempts    BIGINT NOT NULL DEFAULT 0,
    failures               BIGINT NOT NULL DEFAULT 0,
    crashes                BIGINT NOT NULL DEFAULT 0,
    publication_date       TIMESTAMPTZ NOT NULL,
    processing_date        TIMESTAMPTZ,
    first_failure_date     TIMESTAMPTZ,
    next_attempt_date      TIMESTAMPTZ,
    last_resubmission_date TIMESTAMPTZ,
    event_id               UUID NOT NULL,
    decided                BOOLEAN NOT NULL, -- its publisher has applied the listener's condition
    requeued               BOOLEAN NOT NULL DEFAULT FALSE, -- it may be ready behind rows that were read
    status                 TEXT NOT NULL DEFAULT 'PUBLISHED',
    waits_for              TEXT, -- 'TIME', 'DELAY', 'OPERATOR' or 'KEY'; NULL when ready
    listener_id            TEXT COLLATE "C" NOT NULL,
    ordering_key           TEXT COLLATE "C", -- NULL unless it takes part in its key's order
    last_error             TEXT
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 20000);
CREATE INDEX modulith_delivery_event ON modulith_delivery (event);
CREATE INDEX modulith_delivery_ready ON modulith_delivery (listener_id, lane, event)
    WHERE waits_for IS NULL;
-- No other index is in the order of `event + 0`, so no plan can mistake one for this.
CREATE INDEX modulith_delivery_requeued ON modulith_delivery (listener_id, lane, (event + 0))
    WHERE waits_for IS NULL AND requeued;
CREATE INDEX modulith_delivery_timed ON modulith_delivery (listener_id, next_attempt_date)
    WHERE waits_for = 'TIME';
CREATE INDEX modulith_delivery_delayed ON modulith_delivery (listener_id, next_attempt_date)
    WHERE waits_for = 'DELAY';
CREATE INDEX modulith_delivery_parked ON modulith_delivery (listener_id, ordering_key, event)
    WHERE waits_for = 'KEY';
CREATE INDEX modulith_delivery_blocking ON modulith_delivery (listener_id, ordering_key, event)
    WHERE ordering_key IS NOT NULL AND waits_for IN ('TIME', 'OPERATOR');
CREATE INDEX modulith_delivery_failed ON modulith_delivery (listener_id, status, id)
    WHERE status IN ('FAILED', 'ABANDONED');

-- What is kept of a delivery that was completed or discarded, under the same id.
CREATE TABLE modulith_completion (
    id                     BIGINT PRIMARY KEY,
    event                  BIGINT NOT NULL,
    completion_attempts    BIGINT NOT NULL,
    publication_date       TIMESTAMPTZ NOT NULL,
    completion_date        TIMESTAMPTZ NOT NULL,
    next_attempt_date      TIMESTAMPTZ,
    last_resubmission_date TIMESTAMPTZ,
    archived               BOOLEAN NOT NULL,
    status                 TEXT NOT NULL,
    listener_id            TEXT COLLATE "C" NOT NULL,
    last_error             TEXT
);
CREATE INDEX modulith_completion_event ON modulith_completion (event);

-- The same for deliveries that were completed together, at a fraction of the cost. The ids of a batch
-- share `id >> 10` and its events `event >> 6`, so that an index finds it by any of them.
CREATE TABLE modulith_completion_batch (
    id_block               BIGINT NOT NULL,
    first_id               BIGINT NOT NULL, -- logical replication needs a key
    event_block            BIGINT NOT NULL,
    completion_attempts    BIGINT NOT NULL,
    completion_date        TIMESTAMPTZ NOT NULL,
    next_attempt_date      TIMESTAMPTZ,
    last_resubmission_date TIMESTAMPTZ,
    archived               BOOLEAN NOT NULL,
    listener_id            TEXT COLLATE "C" NOT NULL,
    last_error             TEXT,
    ids                    BIGINT[] NOT NULL,
    events                 BIGINT[] NOT NULL,
    publication_dates      TIMESTAMPTZ[] NOT NULL,
    PRIMARY KEY (id_block, first_id)
);
CREATE INDEX modulith_completion_batch_event ON modulith_completion_batch (event_block);

CREATE VIEW modulith_completion_batch_row AS
SELECT member.*, completion_attempts, completion_date, next_attempt_date, last_resubmission_date, archived,
    CAST('COMPLETED' AS TEXT) AS status, listener_id, last_error, id_block, event_block
FROM modulith_completion_batch,
    unnest(ids, events, publication_dates) AS member (id, event, publication_date);

-- `interests` says who hears what, `owners` who has which lanes, `purged` whether history was deleted, and
-- `upgrade` up to which id rows have been moved. Writes that must take turns change `lock` first.
CREATE TABLE modulith_state (name TEXT PRIMARY KEY, revision BIGINT NOT NULL, value TEXT NOT NULL);
INSERT INTO modulith_state VALUES
    ('interests', 0, '{}'), ('owners', 0, '{}'), ('purged', 0, '{}'), ('lock', 0, ''), ('upgrade', 0, '');

-- Each row beside its event.
CREATE VIEW modulith_row AS
SELECT own.id, event.event_id, listener_id, event_type, event.ordering_key, serialized_event, metadata, status,
    last_error, own.publication_date, next_attempt_date, last_resubmission_date, completion_attempts,
    CAST(NULL AS TIMESTAMPTZ) AS completion_date, processing_date, first_failure_date, failures, crashes, lane,
    own.ordering_key IS NOT NULL AS ordered, requeued, waits_for, FALSE AS archived
FROM modulith_delivery AS own JOIN modulith_event AS event ON event.id = own.event
UNION ALL
SELECT own.id, event_id, listener_id, event_type, ordering_key, serialized_event, metadata, status,
    last_error, own.publication_date, next_attempt_date, last_resubmission_date, completion_attempts,
    completion_date, NULL, NULL, 0, 0, 0, FALSE, FALSE, NULL, archived
FROM modulith_completion AS own JOIN modulith_event AS event ON event.id = own.event
UNION ALL
SELECT own.id, event_id, listener_id, event_type, ordering_key, serialized_event, metadata, status,
    last_error, own.publication_date, next_attempt_date, last_resubmission_date, completion_attempts,
    completion_date, NULL, NULL, 0, 0, 0, FALSE, FALSE, NULL, archived
FROM modulith_completion_batch_row AS own
    JOIN modulith_event AS event ON event.id = own.event AND event.id >> 6 = event_block;

-- For people to query. Release 0.1 fails if it writes to these.
CREATE VIEW event_publication AS
SELECT id, event_id, listener_id, event_type, ordering_key, serialized_event, metadata, status, last_error,
    publication_date, next_attempt_date, last_resubmission_date, completion_attempts, completion_date,
    processing_date, first_failure_date, failures, crashes, lane, ordered, requeued, waits_for
FROM modulith_row WHERE NOT archived;

CREATE VIEW event_publication_archive AS
SELECT id, event_id, listener_id, event_type, ordering_key, serialized_event, metadata, status, last_error,
    publication_date, next_attempt_date, last_resubmission_date, completion_attempts, completion_date,
    processing_date, first_failure_date, failures, crashes, lane, ordered, requeued, waits_for
FROM modulith_row WHERE archived;

-- Changes whenever commits may have been lost. A crash of one session restarts no postmaster, but
-- resets the statistics. Before version 15, asking for those means waiting for another process.
CREATE FUNCTION modulith_epoch() RETURNS BIGINT LANGUAGE plpgsql STABLE
AS $$
BEGIN
    RETURN 1e6 * date_part('epoch', greatest(
        pg_postmaster_start_time(),
        CASE WHEN CAST(current_setting('server_version_num') AS INTEGER) >= 150000
            THEN pg_stat_get_bgwriter_stat_reset_time() END
    ));
END
$$;

-- The statements that run most often are functions, because a function can carry planner settings at
-- no extra round trip. Without them, a plan made while a table was small, or while nothing was
-- waiting, scans the whole backlog once there is one.

-- The first row of its result describes the deliveries, in its last two columns. Each other row is one of
-- their events: all of them up to the size `bytes`, and perhaps some more.
CREATE FUNCTION modulith_read(
    listener TEXT, lanes BIGINT[], skip BIGINT[], per_lane BIGINT, bytes BIGINT, from_event BIGINT, only_key TEXT,
    watermarks BIGINT[], skip_under_watermarks BIGINT[], skip_keys TEXT
) RETURNS TABLE (
    id BIGINT, event_id UUID, kind TEXT, event_type TEXT, ordering_key TEXT, serialized_event TEXT, metadata TEXT,
    publication_date TIMESTAMPTZ, numbers BIGINT[], facts TEXT
) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan SET work_mem = '32MB'
AS $$
#variable_conflict use_column
DECLARE
    -- Mostly there are none, and then no key and no lane needs a look-up of its own.
    any_held_up BOOLEAN;
    any_requeued BOOLEAN;
    skipped_keys TEXT[];
    positions BIGINT[];
    keys TEXT[];
    its_revision BIGINT;
    tried JSON;
    held_keys JSON;
    share BIGINT;
    sent BIGINT;
BEGIN
    SELECT (SELECT event FROM modulith_delivery WHERE listener_id = listener AND waits_for = 'KEY'
            ORDER BY ordering_key, event LIMIT 1) IS NOT NULL
        OR (SELECT event FROM modulith_delivery WHERE listener_id = listener AND ordering_key IS NOT NULL
            AND waits_for IN ('TIME', 'OPERATOR') ORDER BY ordering_key, event LIMIT 1) IS NOT NULL,
        (SELECT event FROM modulith_delivery WHERE listener_id = listener AND waits_for IS NULL AND requeued
            ORDER BY lane, event + 0 LIMIT 1) IS NOT NULL,
        revision
    INTO any_held_up, any_requeued, its_revision FROM modulith_listener
    WHERE id = listener AND NOT paused AND backfill IS NULL;
    IF NOT FOUND THEN
        RETURN;
    ELSIF skip_keys <> '[]' THEN
        skipped_keys := ARRAY(SELECT json_array_elements_text(CAST(skip_keys AS json)));
    END IF;

    SELECT array_agg(event), array_agg(ordering_key) FILTER (WHERE any_held_up),
        array_agg(event) || array_agg(id) || array_agg(lane) || array_agg(CAST(CAST(decided AS INTEGER) AS BIGINT))
            || array_agg(CAST(CAST(ordering_key IS NOT NULL AS INTEGER) AS BIGINT)),
        json_object_agg(id, json_build_array(status = 'PROCESSING', completion_attempts, failures, crashes))
            FILTER (WHERE status <> 'PUBLISHED' OR completion_attempts + failures + crashes > 0)
    INTO positions, keys, numbers, tried
    FROM (
        SELECT wanted, watermarks[wanted + 1] AS watermark, least(watermarks[wanted + 1] + 1, CASE WHEN any_requeued THEN (
            SELECT event FROM modulith_delivery
            WHERE listener_id = listener AND lane = wanted AND waits_for IS NULL AND requeued
            ORDER BY event + 0 LIMIT 1
        ) END) AS first_event
        FROM unnest(lanes) AS wanted OFFSET 0
    ) AS starts, LATERAL (
        SELECT event, id, lane, decided, ordering_key, status, completion_attempts, failures, crashes
        FROM modulith_delivery
        WHERE listener_id = listener AND waits_for IS NULL
            AND lane BETWEEN wanted AND wanted AND event >= first_event AND event + 0 >= from_event
            AND (ordering_key = ANY (skipped_keys)) IS NOT TRUE
            AND event NOT IN (SELECT unnest(skip))
            AND (event > watermark OR event NOT IN (SELECT unnest(skip_under_watermarks)))
            AND (only_key IS NULL OR ordering_key = only_key)
        ORDER BY lane, event LIMIT per_lane
    ) AS front;
    IF positions IS NULL THEN
        RETURN;
    ELSIF any_held_up THEN
        -- Once for each key, since a look-up steps over all that an old snapshot keeps of the key.
        SELECT json_object_agg(key, ARRAY[(
            SELECT event FROM modulith_delivery WHERE listener_id = listener
            AND ordering_key IS NOT NULL AND waits_for IN ('TIME', 'OPERATOR')
            AND ordering_key BETWEEN key AND key ORDER BY ordering_key, event LIMIT 1
        ), (
            SELECT event FROM modulith_delivery WHERE listener_id = listener AND waits_for = 'KEY'
            AND ordering_key BETWEEN key AND key ORDER BY ordering_key, event LIMIT 1
        )]) INTO held_keys
        FROM (SELECT DISTINCT key FROM unnest(keys) AS key WHERE key IS NOT NULL) AS each_key;
    END IF;
    facts := json_build_object('revision', its_revision, 'epoch', modulith_epoch(), 'tried', tried, 'held_keys', held_keys);
    RETURN NEXT;

    -- A running sum of sizes is slow, so it is taken only of the events that exceed their share.
    share := bytes / cardinality(positions);
    RETURN QUERY
    SELECT id, event_id, kind, event_type, ordering_key, serialized_event, metadata, publication_date,
        CAST(NULL AS BIGINT[]), CAST(NULL AS TEXT)
    FROM modulith_event WHERE id = ANY (positions) AND octet_length(serialized_event) <= share;
    GET DIAGNOSTICS sent = ROW_COUNT;
    IF sent < cardinality(positions) THEN
        RETURN QUERY
        SELECT id, event_id, kind, event_type, ordering_key, serialized_event, metadata, publication_date,
            CAST(NULL AS BIGINT[]), CAST(NULL AS TEXT)
        FROM (
            SELECT *, sum(octet_length(serialized_event)) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) AS bytes_so_far
            FROM modulith_event WHERE id = ANY (positions) AND octet_length(serialized_event) > share
        ) AS large
        WHERE bytes_so_far - octet_length(serialized_event) < bytes;
    END IF;
END
$$;

CREATE FUNCTION modulith_newest(known BIGINT) RETURNS BIGINT LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN coalesce((SELECT id FROM modulith_event WHERE id > known ORDER BY id DESC LIMIT 1), known);
END
$$;

-- The next three run in the application's transactions, whose role may have no right to the tables.
-- They take `as_role`, the one that the session began with, and `SET role` gives the other back at
-- their end. They grant nothing: a session can take only a role that it could SET.
--
-- modulith sets `modulith.open` when it begins a transaction, and it ends with that.

-- Inserts events and their rows, which were made by the interests of `known_revision`. If those are
-- no longer the present ones, it inserts nothing and returns the present ones.
CREATE FUNCTION modulith_insert(
    as_role TEXT, was_marked BOOLEAN, known_revision BIGINT,
    event_ids UUID[], correlation_ids UUID[], kinds TEXT[], types TEXT[], keys TEXT[], payloads TEXT[],
    metadatas TEXT[], dates TIMESTAMPTZ[], due_dates TIMESTAMPTZ[],
    listeners TEXT[], lanes BIGINT[], row_keys TEXT[], decisions BOOLEAN[], row_due_dates TIMESTAMPTZ[], row_events BIGINT[]
) RETURNS TEXT LANGUAGE plpgsql
SET role = 'none' SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    -- A transaction must have its number before it draws an id, or reads could pass that id.
    number XID8 := pg_current_xact_id();
    taken TEXT := CASE WHEN as_role <> 'none' THEN set_config('role', as_role, TRUE) END;
    interests TEXT;
    positions BIGINT[];
    inserted BIGINT;
BEGIN
    IF was_marked AND current_setting('modulith.open', TRUE) IS DISTINCT FROM 'yes' THEN
        RAISE no_active_sql_transaction USING MESSAGE = 'the transaction had ended';
    END IF;
    SELECT CASE WHEN revision <> known_revision THEN value END INTO STRICT interests
    FROM modulith_state WHERE name = 'interests';
    IF interests IS NOT NULL THEN
        RETURN interests;
    END IF;

    WITH stored AS (
        INSERT INTO modulith_event (
            event_id, correlation_id, kind, event_type, ordering_key, serialized_event, metadata, publication_date, due_date
        )
        SELECT unnest(event_ids), unnest(correlation_ids), unnest(kinds), unnest(types), unnest(keys), unnest(payloads),
            unnest(metadatas), unnest(dates), unnest(due_dates)
        RETURNING id
    )
    SELECT array_agg(id ORDER BY id) INTO positions FROM stored;
    IF cardinality(positions) IS DISTINCT FROM cardinality(event_ids) THEN
        RAISE 'a trigger or a rule on modulith''s table has dropped an event';
    END IF;

    INSERT INTO modulith_delivery (
        event, event_id, publication_date, listener_id, lane, ordering_key, decided, next_attempt_date, waits_for
    )
    SELECT positions[place], event_ids[place], dates[place], listener, lane, key, decided, due,
        CASE WHEN due IS NOT NULL THEN 'DELAY' END
    FROM (
        SELECT unnest(listeners), unnest(lanes), unnest(row_keys), unnest(decisions), unnest(row_due_dates), unnest(row_events)
    ) AS new (listener, lane, key, decided, due, place);
    GET DIAGNOSTICS inserted = ROW_COUNT;
    IF inserted < cardinality(listeners) THEN
        RAISE 'a trigger or a rule on modulith''s table has dropped an event';
    END IF;
    RETURN NULL;
END
$$;

-- `messages` is a JSON array of keys with their dates. Returns how many were new.
CREATE FUNCTION modulith_remember(
    whose TEXT, messages TEXT, listener TEXT, completed_at TIMESTAMPTZ, as_role TEXT
) RETURNS BIGINT LANGUAGE plpgsql
SET role = 'none' SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    taken TEXT := CASE WHEN as_role <> 'none' THEN set_config('role', as_role, TRUE) END;
    added BIGINT;
BEGIN
    IF current_setting('modulith.open', TRUE) IS DISTINCT FROM 'yes' THEN
        RAISE no_active_sql_transaction USING MESSAGE = 'the transaction of a handler had ended';
    END IF;
    -- In one order everywhere, so that two batches cannot wait for each other.
    INSERT INTO modulith_inbox (subscriber, message_key, publication_date, listener_id, completion_date)
    SELECT whose, message ->> 0, CAST(message ->> 1 AS TIMESTAMPTZ), listener, completed_at
    FROM json_array_elements(CAST(messages AS json)) AS message
    ORDER BY 2 ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    RETURN added;
END
$$;

-- Completes rows, and returns how many. A handler gives the epoch in which they were read, and then
-- an error keeps the COMMIT that follows from running.
CREATE FUNCTION modulith_finish(
    ids BIGINT[], event_ids UUID[], listener TEXT, mode TEXT, completed_at TIMESTAMPTZ,
    read_in BIGINT DEFAULT NULL, as_role TEXT DEFAULT current_setting('role')
) RETURNS BIGINT LANGUAGE plpgsql
SET role = 'none' SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan SET lock_timeout = '20s'
AS $$
DECLARE
    taken TEXT := CASE WHEN as_role <> 'none' THEN set_config('role', as_role, TRUE) END;
    completed BIGINT;
BEGIN
    IF read_in IS NOT NULL AND current_setting('modulith.open', TRUE) IS DISTINCT FROM 'yes' THEN
        RAISE no_active_sql_transaction USING MESSAGE = 'the transaction of a handler had ended';
    END IF;
    -- `ids` ascend, so `width_bucket` finds the place of one by a binary search.
    IF mode = 'DELETE' THEN
        DELETE FROM modulith_delivery
        WHERE id = ANY (ids) AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE;
        GET DIAGNOSTICS completed = ROW_COUNT;
    ELSE
        WITH done AS (
            DELETE FROM modulith_delivery
            WHERE id = ANY (ids) AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE
            RETURNING id, event, publication_date, next_attempt_date, last_resubmission_date, last_error,
                completion_attempts + CAST(status <> 'PROCESSING' AS INTEGER) AS attempts
        ), kept AS (
            INSERT INTO modulith_completion_batch (
                id_block, event_block, completion_attempts, next_attempt_date, last_resubmission_date, last_error,
                first_id, ids, events, publication_dates, listener_id, completion_date, archived
            )
            SELECT id >> 10, event >> 6, attempts, next_attempt_date, last_resubmission_date, last_error,
                min(id), array_agg(id), array_agg(event), array_agg(publication_date), listener, completed_at, mode = 'ARCHIVE'
            FROM done GROUP BY 1, 2, 3, 4, 5, 6
            RETURNING cardinality(events) AS size
        )
        SELECT coalesce(sum(size), 0) INTO completed FROM kept;
    END IF;
    IF read_in IS NOT NULL AND (completed < cardinality(ids) OR read_in <> modulith_epoch()) THEN
        RAISE no_data_found USING MESSAGE = 'an event could not be completed, so its handler is rolled back';
    END IF;
    RETURN completed;
END
$$;

-- Most transactions have one event or one row, and the role that their session began with. For those,
-- switching the role and the search path would cost as much as the write. The next two do without, and
-- leave every other case to the functions above. Below, the tables' schema replaces `modulith_home`.

CREATE FUNCTION modulith_insert_one(
    as_role TEXT, was_marked BOOLEAN, known_revision BIGINT,
    its_id UUID, its_correlation UUID, its_kind TEXT, type TEXT, key TEXT, payload TEXT, its_metadata TEXT,
    date TIMESTAMPTZ, due TIMESTAMPTZ, listeners TEXT[], lanes BIGINT[], row_keys TEXT[], decisions BOOLEAN[]
) RETURNS TEXT LANGUAGE plpgsql
AS $$
DECLARE
    stored BIGINT;
    inserted BIGINT;
BEGIN
    IF current_setting('role') = as_role AND (NOT was_marked OR current_setting('modulith.open', TRUE) = 'yes')
        AND pg_current_xact_id() IS NOT NULL
    THEN
        INSERT INTO modulith_home.modulith_event (
            event_id, correlation_id, kind, event_type, ordering_key, serialized_event, metadata, publication_date, due_date
        )
        SELECT its_id, its_correlation, its_kind, type, key, payload, its_metadata, date, due
        FROM modulith_home.modulith_state WHERE name = 'interests' AND revision = known_revision
        RETURNING id INTO stored;
    END IF;
    IF stored IS NULL THEN
        RETURN modulith_home.modulith_insert(
            as_role, was_marked, known_revision, ARRAY[its_id], ARRAY[its_correlation], ARRAY[its_kind], ARRAY[type],
            ARRAY[key], ARRAY[payload], ARRAY[its_metadata], ARRAY[date], ARRAY[due], listeners, lanes, row_keys, decisions,
            array_fill(due, ARRAY[cardinality(listeners)]), array_fill(1, ARRAY[cardinality(listeners)])
        );
    END IF;
    INSERT INTO modulith_home.modulith_delivery (
        event, event_id, publication_date, next_attempt_date, waits_for, listener_id, lane, ordering_key, decided
    )
    SELECT stored, its_id, date, due, CASE WHEN due IS NOT NULL THEN 'DELAY' END,
        unnest(listeners), unnest(lanes), unnest(row_keys), unnest(decisions);
    GET DIAGNOSTICS inserted = ROW_COUNT;
    IF inserted < cardinality(listeners) THEN
        RAISE 'a trigger or a rule on modulith''s table has dropped an event';
    END IF;
    RETURN NULL;
END
$$;

CREATE FUNCTION modulith_finish_one(
    row_id BIGINT, its_id UUID, listener TEXT, mode TEXT, completed_at TIMESTAMPTZ, read_in BIGINT, as_role TEXT
) RETURNS BIGINT LANGUAGE plpgsql
SET enable_seqscan = off SET lock_timeout = '20s'
AS $$
BEGIN
    IF mode <> 'DELETE' AND current_setting('role') = as_role AND current_setting('modulith.open', TRUE) = 'yes'
        AND read_in = modulith_home.modulith_epoch()
    THEN
        WITH done AS (
            DELETE FROM modulith_home.modulith_delivery
            WHERE id = row_id AND (event_id = its_id AND listener_id = listener) IS TRUE
            RETURNING id, event, listener_id, publication_date, next_attempt_date, last_resubmission_date, last_error,
                completion_attempts + CAST(status <> 'PROCESSING' AS INTEGER)
        )
        INSERT INTO modulith_home.modulith_completion (
            id, event, listener_id, publication_date, next_attempt_date, last_resubmission_date, last_error,
            completion_attempts, status, completion_date, archived
        )
        SELECT *, 'COMPLETED', completed_at, mode = 'ARCHIVE' FROM done;
    END IF;
    IF FOUND THEN
        RETURN 1;
    END IF;
    RETURN modulith_home.modulith_finish(ARRAY[row_id], ARRAY[its_id], listener, mode, completed_at, read_in, as_role);
END
$$;

-- A function's statements would look for the tables on its caller's search path.
DO $$
DECLARE
    home REGNAMESPACE := (SELECT relnamespace FROM pg_class WHERE oid = CAST('modulith_event' AS REGCLASS));
    name TEXT;
BEGIN
    FOREACH name IN ARRAY ARRAY['read', 'newest', 'insert', 'remember', 'finish'] LOOP
        EXECUTE format('ALTER FUNCTION %s.%I SET search_path = %1$s, pg_temp', home, 'modulith_' || name);
    END LOOP;
    FOREACH name IN ARRAY ARRAY['insert_one', 'finish_one'] LOOP
        EXECUTE replace(
            pg_get_functiondef(CAST(format('%s.%I', home, 'modulith_' || name) AS REGPROC)), 'modulith_home.', home || '.'
        );
    END LOOP;
END
$$;

INSERT INTO modulith_version (version, breaking) VALUES (2, 1);

-- Migration 3
-- Moves the rows that are left. New ids go on from the old ones.
-- Moves a range of rows from format 1, where each had a copy of its event. It is one transaction.
UPDATE modulith_state SET revision = revision WHERE name = 'upgrade';

INSERT INTO modulith_old_rows (
    id, lane, completion_attempts, publication_date, next_attempt_date, last_resubmission_date, completion_date,
    event_id, ordered, status, listener_id, event_type, ordering_key, serialized_event, metadata, last_error
)
SELECT id, lane, completion_attempts, publication_date, next_attempt_date, last_resubmission_date, completion_date,
    event_id, ordered, status, listener_id, event_type, ordering_key, serialized_event, metadata, last_error
FROM modulith_old_archive
WHERE id > 0 AND id <= 9223372036854775807 AND id > (SELECT revision FROM modulith_state WHERE name = 'upgrade');

-- A row shares the event of the first row that is identical to it. Messages and time events are not
-- shared between listeners, and no listener may get two incomplete rows of one event.
-- `IS TRUE` and `+ 0` keep every plan on the index of event ids.
INSERT INTO modulith_moving (id, event)
SELECT id, CASE
    WHEN completion_date IS NULL AND (
        SELECT count(*) FROM modulith_old_rows AS twin
        WHERE twin.event_id = own.event_id AND twin.id + 0 < own.id AND twin.event_type = own.event_type
            AND (twin.listener_id = own.listener_id AND twin.completion_date IS NULL) IS TRUE
    ) > 0 THEN id
    ELSE coalesce((
        SELECT min(twin.id + 0) FROM modulith_old_rows AS twin
        WHERE twin.event_id = own.event_id AND twin.id + 0 < own.id AND twin.event_type = own.event_type
            AND (twin.listener_id = own.listener_id OR coalesce(own.ordering_key, '') <> 'modulith.time'
                AND NOT (substr(own.listener_id, 1, 6) = 'topic:' OR substr(own.listener_id, 1, 13) = 'subscription:')
                AND NOT (substr(twin.listener_id, 1, 6) = 'topic:' OR substr(twin.listener_id, 1, 13) = 'subscription:'))
            AND (twin.status = 'PUBLISHED' AND coalesce(twin.waits_for, '') = 'TIME')
                = (own.status = 'PUBLISHED' AND coalesce(own.waits_for, '') = 'TIME')
            AND (twin.ordering_key = own.ordering_key OR twin.ordering_key IS NULL AND own.ordering_key IS NULL) IS TRUE
            AND (twin.metadata = own.metadata OR twin.metadata IS NULL AND own.metadata IS NULL)
            AND twin.serialized_event = own.serialized_event
    ), id)
END
FROM modulith_old_rows AS own
WHERE id > 0 AND id <= 9223372036854775807 AND id > (SELECT revision FROM modulith_state WHERE name = 'upgrade');

-- Of events with one id and type, only the first is history.
INSERT INTO modulith_event (
    id, publication_date, due_date, event_id, event_type, ordering_key, metadata, serialized_event, kind
)
SELECT own.id, publication_date, CASE WHEN (own.status = 'PUBLISHED' AND coalesce(own.waits_for, '') = 'TIME') THEN next_attempt_date END,
    event_id, event_type, ordering_key, metadata, serialized_event, CASE
    WHEN (substr(own.listener_id, 1, 6) = 'topic:' OR substr(own.listener_id, 1, 13) = 'subscription:') THEN 'MESSAGE'
    WHEN ordering_key = 'modulith.time' OR (
        SELECT count(*) FROM modulith_old_rows AS twin
        WHERE twin.event_id = own.event_id AND twin.id + 0 < own.id AND twin.event_type = own.event_type
            AND NOT (substr(twin.listener_id, 1, 6) = 'topic:' OR substr(twin.listener_id, 1, 13) = 'subscription:')
    ) > 0 THEN 'PRIVATE'
    ELSE 'EVENT'
END
FROM modulith_moving AS moving LEFT JOIN modulith_old_rows AS own ON own.id = moving.id
WHERE moving.event = moving.id;

INSERT INTO modulith_delivery (
    id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date,
    next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, listener_id, last_error,
    ordering_key, waits_for
)
SELECT own.id, moving.event, lane, completion_attempts, failures, crashes, publication_date, processing_date,
    first_failure_date, next_attempt_date, last_resubmission_date, event_id, TRUE, requeued, status, listener_id,
    last_error, CASE WHEN ordered THEN ordering_key END,
    CASE WHEN (own.status = 'PUBLISHED' AND coalesce(own.waits_for, '') = 'TIME') THEN 'DELAY' ELSE waits_for END
FROM modulith_moving AS moving LEFT JOIN modulith_old_rows AS own ON own.id = moving.id
WHERE (completion_date IS NULL) IS TRUE;

INSERT INTO modulith_completion (
    id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date,
    status, listener_id, last_error, archived
)
SELECT own.id, moving.event, completion_attempts, publication_date, completion_date, next_attempt_date,
    last_resubmission_date, status, listener_id, last_error,
    (SELECT count(*) FROM modulith_old_archive AS archive WHERE archive.id = own.id) > 0
FROM modulith_moving AS moving LEFT JOIN modulith_old_rows AS own ON own.id = moving.id
WHERE (completion_date IS NULL) IS NOT TRUE;

DELETE FROM modulith_moving;

UPDATE modulith_state SET revision = 9223372036854775807 WHERE name = 'upgrade' AND revision < 9223372036854775807;

SELECT setval(pg_get_serial_sequence(name, 'id'), first_free, FALSE)
FROM nextval(pg_get_serial_sequence('modulith_old_rows', 'id')) AS first_free,
    unnest(ARRAY['modulith_event', 'modulith_delivery']) AS name;

INSERT INTO modulith_version (version, breaking) VALUES (3, 1);

-- Migration 4
-- Release 0.1 kept only the events that a listener had a row for, so what it leaves is no whole history.
UPDATE modulith_state SET revision = 1
WHERE name = 'purged' AND EXISTS (SELECT 1 FROM modulith_listener);

-- All rows of format 1 have been moved.
DROP TABLE IF EXISTS modulith_old_rows;
DROP TABLE IF EXISTS modulith_old_archive;
DROP TABLE IF EXISTS modulith_moving;
DELETE FROM modulith_state WHERE name = 'upgrade';

INSERT INTO modulith_version (version, breaking) VALUES (4, 1);
COMMIT;
DELETE FROM modulith_state;
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('1', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-d962-733d-8f46-fdfb9a5a151f', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":1}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('2', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-db5d-7493-9942-288d670b8334', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":2}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('3', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-db5d-7493-9942-288e99e10f1d', NULL, 'EVENT', 'Job', 'a', NULL, '{"key":"a","n":3}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('4', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-db5e-75e4-ab82-07adf41c77f5', NULL, 'EVENT', 'Job', 'a', NULL, '{"key":"a","n":4}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('5', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-db5e-75e4-ab82-07ae4956bf17', NULL, 'EVENT', 'Job', 'b', NULL, '{"key":"b","n":5}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('6', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-db5e-75e4-ab82-07af507e90d7', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":6}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('7', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-db5e-75e4-ab82-07b01d58ee48', NULL, 'EVENT', 'Job', NULL, NULL, '{"key":null,"n":7}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('8', NULL, '2027-01-15 08:00:00+00', NULL, '00000000-0000-0000-0000-000000000015', NULL, 'MESSAGE', 'Parcel', 'p', '{"eventId":"00000000-0000-0000-0000-000000000015","eventType":"Parcel"}', '{"n":21,"unknown":[]}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('9', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-de2e-7646-82b2-3a6675438f30', NULL, 'EVENT', 'Job', 'running', '{"tenant":"acme"}', '{"key":"running","n":8}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('10', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-de2f-74dd-a29b-35b955300d00', NULL, 'EVENT', 'Job', E'nul 0, , ''quotes'', \\ and 🦀', '{"tenant":"acme"}', E'{"key":"nul \\u0000, \\u0010, ''quotes'', \\\\ and 🦀","n":9}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('11', NULL, '2027-01-15 08:00:00+00', '2027-01-15 09:00:00+00', '01a2f542-de2f-74dd-a29b-35bac3eafbc9', NULL, 'EVENT', 'Job', NULL, '{"tenant":"acme"}', '{"key":null,"n":10}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('12', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-de2f-74dd-a29b-35bbcf5340d0', NULL, 'EVENT', 'Parcel', 'p', '{"tenant":"acme"}', '{"key":"p","n":22}');
INSERT INTO modulith_event (id, moved_from, publication_date, due_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event) OVERRIDING SYSTEM VALUE VALUES ('13', NULL, '2027-01-15 08:00:00+00', NULL, '01a2f542-de2f-74dd-a29b-35bbcf5340d0', NULL, 'MESSAGE', 'Parcel', 'p', '{"tenant":"acme"}', '{"key":"p","n":22}');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) OVERRIDING SYSTEM VALUE VALUES ('3', '3', '28', '1', '1', '0', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', '2027-01-15 09:00:00+00', NULL, '01a2f542-db5d-7493-9942-288e99e10f1d', 'true', 'true', 'FAILED', 'TIME', 'plain', 'a', 'not now');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) OVERRIDING SYSTEM VALUE VALUES ('5', '5', '19', '1', '1', '0', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', NULL, NULL, '01a2f542-db5e-75e4-ab82-07ae4956bf17', 'true', 'true', 'ABANDONED', 'OPERATOR', 'plain', 'b', 'never');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) OVERRIDING SYSTEM VALUE VALUES ('4', '4', '28', '0', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, '01a2f542-db5e-75e4-ab82-07adf41c77f5', 'true', 'true', 'PUBLISHED', 'KEY', 'plain', 'a', NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) OVERRIDING SYSTEM VALUE VALUES ('8', '8', '21', '1', '1', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, '00000000-0000-0000-0000-000000000015', 'true', 'false', 'ABANDONED', 'OPERATOR', 'subscription:parcels-sub', NULL, 'never');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) OVERRIDING SYSTEM VALUE VALUES ('7', '7', '8', '1', '0', '0', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', NULL, NULL, '2027-01-15 08:00:00+00', '01a2f542-db5e-75e4-ab82-07b01d58ee48', 'true', 'true', 'RESUBMITTED', NULL, 'plain', NULL, 'never');
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) OVERRIDING SYSTEM VALUE VALUES ('10', '10', '17', '0', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, '01a2f542-de2f-74dd-a29b-35b955300d00', 'true', 'false', 'PUBLISHED', NULL, 'plain', E'nul 0, , ''quotes'', \\ and 🦀', NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) OVERRIDING SYSTEM VALUE VALUES ('11', '11', '9', '0', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, '2027-01-15 09:00:00+00', NULL, '01a2f542-de2f-74dd-a29b-35bac3eafbc9', 'true', 'false', 'PUBLISHED', 'DELAY', 'plain', NULL, NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) OVERRIDING SYSTEM VALUE VALUES ('12', '13', '15', '0', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, '01a2f542-de2f-74dd-a29b-35bbcf5340d0', 'true', 'false', 'PUBLISHED', NULL, 'topic:parcels', 'p', NULL);
INSERT INTO modulith_delivery (id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, waits_for, listener_id, ordering_key, last_error) OVERRIDING SYSTEM VALUE VALUES ('9', '9', '10', '1', '0', '0', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', NULL, NULL, NULL, '01a2f542-de2e-7646-82b2-3a6675438f30', 'true', 'false', 'PROCESSING', NULL, 'plain', 'running', NULL);
INSERT INTO modulith_completion (id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date, archived, status, listener_id, last_error) OVERRIDING SYSTEM VALUE VALUES ('6', '6', '1', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', NULL, NULL, 'false', 'DISCARDED', 'plain', 'discarded: a test order; last error: never');
INSERT INTO modulith_completion_batch (id_block, first_id, event_block, completion_attempts, completion_date, next_attempt_date, last_resubmission_date, archived, listener_id, last_error, ids, events, publication_dates) OVERRIDING SYSTEM VALUE VALUES ('0', '1', '0', '1', '2027-01-15 08:00:00+00', NULL, NULL, 'true', 'plain', NULL, '{1}', '{1}', '{"2027-01-15 08:00:00+00"}');
INSERT INTO modulith_completion_batch (id_block, first_id, event_block, completion_attempts, completion_date, next_attempt_date, last_resubmission_date, archived, listener_id, last_error, ids, events, publication_dates) OVERRIDING SYSTEM VALUE VALUES ('0', '2', '0', '1', '2027-01-15 08:00:00+00', NULL, NULL, 'false', 'plain', NULL, '{2}', '{2}', '{"2027-01-15 08:00:00+00"}');
INSERT INTO modulith_state (name, revision, value) OVERRIDING SYSTEM VALUE VALUES ('purged', '0', '{}');
INSERT INTO modulith_state (name, revision, value) OVERRIDING SYSTEM VALUE VALUES ('lock', '0', '');
INSERT INTO modulith_state (name, revision, value) OVERRIDING SYSTEM VALUE VALUES ('interests', '1215320871178600', '{"revision":1215320871178600,"types":{"DayPassed":{"daily":{"ordered":true}},"Job":{"plain":{"ordered":true}},"Parcel":{"topic:parcels":{"ordered":true}}}}');
INSERT INTO modulith_state (name, revision, value) OVERRIDING SYSTEM VALUE VALUES ('owners', '5054680695747941', '{"revision":5054680695747941,"lanes":{"00000000-0000-0000-0000-000000000001":{"plain":4294967295}}}');
INSERT INTO modulith_inbox (publication_date, completion_date, subscriber, message_key, listener_id) OVERRIDING SYSTEM VALUE VALUES ('2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', 'parcels-sub/Parcel', '00000000-0000-0000-0000-000000000014', 'subscription:parcels-sub');
INSERT INTO modulith_inbox (publication_date, completion_date, subscriber, message_key, listener_id) OVERRIDING SYSTEM VALUE VALUES ('2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', 'subscription:parcels-sub', '5e6cd56a-5119-53f9-81a3-127c9185ff6f', 'subscription:parcels-sub');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('plain', '{"event_types":["Job"],"module":"system::postgres","sources":{"Job":"system::postgres"},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '1', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('daily', '{"event_types":["DayPassed"],"module":"system::postgres","sources":{"DayPassed":"modulith::time"},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '{"day":"2027-01-15"}', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('subscription:parcels-sub', '{"event_types":[],"module":"system::postgres","sources":{},"topic":"parcels","takes":["Parcel"],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:9-lives', '{"event_types":["Cat"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:Bare', '{"event_types":["Bare"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:audit', '{"event_types":["Audited","Secret"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:by-channel', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:by-jms', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:by-kafka', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:by-keyword', '{"event_types":["ByKeyword"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:by-method', '{"event_types":["ByMethod"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:by-path', '{"event_types":["ByPath"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:by-rabbit', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:by-two', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:chain', '{"event_types":["Charged"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:customer.renamed', '{"event_types":["customer.renamed"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:elsewhere-1', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:exports', '{"event_types":["ExportV1"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:invoices', '{"event_types":["FromFile","InvoicedV1","invoice.issued"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:invoices-derived', '{"event_types":["Derived"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:invoices-derived-json', '{"event_types":["DerivedJson"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:invoices-json', '{"event_types":["Tagged"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:kit-receipts', '{"event_types":["Receipt"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:misfits', '{"event_types":["AsInvoice"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:no-ids', '{"event_types":["Parcel"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:on-topic', '{"event_types":["OnTopic"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:order-events', '{"event_types":["CompletedV1"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:orders', '{"event_types":["Cancelled","Order","Ordered","Placed"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:orm-booked', '{"event_types":["Booked"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:payments', '{"event_types":["PaymentTaken"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:sales-{region}-{size()}', '{"event_types":["Sold"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:shipped', '{"event_types":["Shipped"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:telemetry-relayed', '{"event_types":["Relayed"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:tenant-booked', '{"event_types":["Booked"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:unparsable', '{"event_types":["Event"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:wired-orders', '{"event_types":["OrderedV1"],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'false', '0', NULL);
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision, backfill) OVERRIDING SYSTEM VALUE VALUES ('topic:parcels', '{"event_types":["Packed","Parcel"],"module":null,"sources":{"Parcel":"system::postgres"},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2f542-dd90-7502-bf03-27e93b1385da', 'true', '0', NULL);
INSERT INTO modulith_sample (minute, handled, failed, backlog, lag_ms, listener_id) OVERRIDING SYSTEM VALUE VALUES ('30000000', '2', '4', '6', '0', 'plain');
INSERT INTO modulith_sample (minute, handled, failed, backlog, lag_ms, listener_id) OVERRIDING SYSTEM VALUE VALUES ('30000000', '1', '1', '0', '0', 'subscription:parcels-sub');
INSERT INTO modulith_instance (id, lease_end, leaving, manifest, format) OVERRIDING SYSTEM VALUE VALUES ('00000000-0000-0000-0000-000000000001', '2027-01-08 12:25:30.010795+00', 'false', '{"name":"dead","delivers":true,"listeners":{"plain":{"event_types":[],"module":null,"sources":{},"topic":null,"takes":[],"unordered":false,"starts_at_beginning":false,"replaces":[],"origin":{"name":null,"crates":[]},"destination":null}}}', '2');
SELECT setval('modulith_event_id_seq', max(id)) FROM modulith_event;
SELECT setval('modulith_delivery_id_seq', max(id)) FROM event_publication;
