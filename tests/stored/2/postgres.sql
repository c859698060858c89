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

-- The next three run in the application's transactions, whose role may have no right to the tables.
-- They take `as_role`, the one that the session began with, and `SET role` gives the other back at
-- their end. They grant nothing: a session can take only a role that it could SET.
--
-- modulith sets `modulith.open` when it begins a transaction, and it ends with that.

CREATE FUNCTION modulith_insert(
    as_role TEXT, was_marked BOOLEAN, event_ids UUID[], listeners TEXT[], types TEXT[], keys TEXT[], ordering BOOLEAN[],
    lanes BIGINT[], payloads TEXT[], metadatas TEXT[], dates TIMESTAMPTZ[], due_dates TIMESTAMPTZ[]
) RETURNS VOID LANGUAGE plpgsql
SET role = 'none' SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    -- A transaction must have its number before it draws an id, or reads could pass that id.
    number XID8 := pg_current_xact_id();
    taken TEXT := CASE WHEN as_role <> 'none' THEN set_config('role', as_role, TRUE) END;
    inserted BIGINT;
BEGIN
    IF was_marked AND current_setting('modulith.open', TRUE) IS DISTINCT FROM 'yes' THEN
        RAISE no_active_sql_transaction USING MESSAGE = 'the transaction had ended';
    END IF;
    -- Most transactions have one row, and unnesting would cost it more than the insert.
    IF cardinality(event_ids) = 1 THEN
        INSERT INTO event_publication (
            event_id, listener_id, event_type, ordering_key, ordered, lane, serialized_event, metadata,
            publication_date, next_attempt_date, waits_for
        ) VALUES (
            event_ids[1], listeners[1], types[1], keys[1], ordering[1], lanes[1], payloads[1], metadatas[1],
            dates[1], due_dates[1], CASE WHEN due_dates[1] IS NOT NULL THEN 'TIME' END
        );
    ELSE
        INSERT INTO event_publication (
            event_id, listener_id, event_type, ordering_key, ordered, lane, serialized_event, metadata,
            publication_date, next_attempt_date, waits_for
        )
        SELECT event_id, listener, type, key, ordered, lane, payload, metadata,
            date, due, CASE WHEN due IS NOT NULL THEN 'TIME' END
        FROM unnest(event_ids, listeners, types, keys, ordering, lanes, payloads, metadatas, dates, due_dates)
            WITH ORDINALITY AS new (event_id, listener, type, key, ordered, lane, payload, metadata, date, due, position)
        ORDER BY position;
    END IF;
    GET DIAGNOSTICS inserted = ROW_COUNT;
    IF inserted < cardinality(event_ids) THEN
        RAISE 'a trigger or a rule on modulith''s table has dropped an event';
    END IF;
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
-- an error keeps the COMMIT that follows from running. `modulith_complete` stays for release 0.1.0.
CREATE FUNCTION modulith_finish(
    ids BIGINT[], event_ids UUID[], listener TEXT, mode TEXT, completed_at TIMESTAMPTZ,
    read_in BIGINT DEFAULT NULL, as_role TEXT DEFAULT current_setting('role')
) RETURNS BIGINT LANGUAGE plpgsql
SET role = 'none' SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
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
        DELETE FROM event_publication
        WHERE id = ANY (ids) AND completion_date IS NULL
            AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE;
    ELSE
        UPDATE event_publication
        SET status = 'COMPLETED', completion_date = completed_at, waits_for = NULL,
            completion_attempts = completion_attempts + CAST(status <> 'PROCESSING' AS INTEGER)
        WHERE id = ANY (ids) AND completion_date IS NULL
            AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE;
    END IF;
    GET DIAGNOSTICS completed = ROW_COUNT;
    IF read_in IS NOT NULL AND (completed < cardinality(ids) OR read_in <> modulith_epoch()) THEN
        RAISE no_data_found USING MESSAGE = 'an event could not be completed, so its handler is rolled back';
    END IF;

    IF mode = 'ARCHIVE' THEN
        WITH moved AS (
            DELETE FROM event_publication WHERE id = ANY (ids) AND status = 'COMPLETED' RETURNING *
        )
        INSERT INTO event_publication_archive SELECT * FROM moved;
    END IF;
    RETURN completed;
END
$$;

-- A function's statements would look for the tables on its caller's search path.
DO $$
DECLARE
    home REGNAMESPACE := (SELECT relnamespace FROM pg_class WHERE oid = CAST('event_publication' AS REGCLASS));
    name TEXT;
BEGIN
    FOREACH name IN ARRAY ARRAY['read', 'newest', 'insert', 'remember', 'finish'] LOOP
        EXECUTE format('ALTER FUNCTION %s.%I SET search_path = %1$s, pg_temp', home, 'modulith_' || name);
    END LOOP;
END
$$;

INSERT INTO modulith_version (version, breaking) VALUES (2, 0);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('5', '19', '1', '1', '0', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', NULL, NULL, NULL, '01a2e9b8-654f-7506-a241-e71ed7c4ce04', 'true', 'true', 'ABANDONED', 'OPERATOR', 'plain', 'Job', 'b', '{"key":"b","n":5}', NULL, 'never');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('3', '28', '1', '1', '0', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', '2027-01-15 09:00:00+00', NULL, NULL, '01a2e9b8-654f-7506-a241-e71c1a174040', 'true', 'true', 'FAILED', 'TIME', 'plain', 'Job', 'a', '{"key":"a","n":3}', NULL, 'not now');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('4', '28', '0', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, NULL, '01a2e9b8-654f-7506-a241-e71d35ce7a97', 'true', 'true', 'PUBLISHED', 'KEY', 'plain', 'Job', 'a', '{"key":"a","n":4}', NULL, NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('2', '7', '1', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, '2027-01-15 08:00:00+00', '01a2e9b8-654f-7506-a241-e71b42c58a3f', 'false', 'false', 'COMPLETED', NULL, 'plain', 'Job', NULL, '{"key":null,"n":2}', NULL, NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('8', '2', '1', '1', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, NULL, '00000000-0000-0000-0000-000000000015', 'false', 'false', 'ABANDONED', 'OPERATOR', 'subscription:parcels-sub', 'Parcel', 'p', '{"n":21,"unknown":[]}', '{"eventId":"00000000-0000-0000-0000-000000000015","eventType":"Parcel"}', 'never');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('6', '12', '1', '1', '0', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', NULL, NULL, '2027-01-15 08:00:00+00', '01a2e9b8-654f-7506-a241-e71fe7c9f4dd', 'false', 'true', 'DISCARDED', NULL, 'plain', 'Job', NULL, '{"key":null,"n":6}', NULL, 'discarded: a test order; last error: never');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('7', '16', '1', '0', '0', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', NULL, NULL, '2027-01-15 08:00:00+00', NULL, '01a2e9b8-654f-7506-a241-e720978a44ed', 'false', 'true', 'RESUBMITTED', NULL, 'plain', 'Job', NULL, '{"key":null,"n":7}', NULL, 'never');
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('10', '17', '0', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, NULL, '01a2e9b8-666b-72b1-9691-3a87dab40842', 'true', 'false', 'PUBLISHED', NULL, 'plain', 'Job', E'nul 0, , ''quotes'', \\ and 🦀', E'{"key":"nul \\u0000, \\u0010, ''quotes'', \\\\ and 🦀","n":9}', '{"tenant":"acme"}', NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('11', '28', '0', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, '2027-01-15 09:00:00+00', NULL, NULL, '01a2e9b8-666c-773c-902a-df43475f4fe1', 'false', 'false', 'PUBLISHED', 'TIME', 'plain', 'Job', NULL, '{"key":null,"n":10}', '{"tenant":"acme"}', NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('12', '15', '0', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, NULL, '01a2e9b8-666c-773c-902a-df443d8b6ad7', 'true', 'false', 'PUBLISHED', NULL, 'topic:parcels', 'Parcel', 'p', '{"key":"p","n":22}', '{"tenant":"acme"}', NULL);
INSERT INTO event_publication (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('9', '10', '1', '0', '0', '2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, '01a2e9b8-666b-72b1-9691-3a86c949e4a1', 'true', 'false', 'PROCESSING', NULL, 'plain', 'Job', 'running', '{"key":"running","n":8}', '{"tenant":"acme"}', NULL);
INSERT INTO event_publication_archive (id, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date, next_attempt_date, last_resubmission_date, completion_date, event_id, ordered, requeued, status, waits_for, listener_id, event_type, ordering_key, serialized_event, metadata, last_error) OVERRIDING SYSTEM VALUE VALUES ('1', '11', '1', '0', '0', '2027-01-15 08:00:00+00', NULL, NULL, NULL, NULL, '2027-01-15 08:00:00+00', '01a2e9b8-6415-74df-947c-51b5e674963a', 'false', 'false', 'COMPLETED', NULL, 'plain', 'Job', NULL, '{"key":null,"n":1}', NULL, NULL);
INSERT INTO modulith_inbox (publication_date, completion_date, subscriber, message_key, listener_id) OVERRIDING SYSTEM VALUE VALUES ('2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', 'parcels-sub/Parcel', '00000000-0000-0000-0000-000000000014', 'subscription:parcels-sub');
INSERT INTO modulith_inbox (publication_date, completion_date, subscriber, message_key, listener_id) OVERRIDING SYSTEM VALUE VALUES ('2027-01-15 08:00:00+00', '2027-01-15 08:00:00+00', 'subscription:parcels-sub', '5e6cd56a-5119-53f9-81a3-127c9185ff6f', 'subscription:parcels-sub');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('plain', '{"event_types":["Job"],"module":"system::postgres","sources":{"Job":"system::postgres"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '1');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('daily', '{"event_types":["DayPassed"],"module":"system::postgres","sources":{"DayPassed":"modulith::time"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '{"day":"2027-01-15"}', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('subscription:parcels-sub', '{"event_types":[],"module":"system::postgres","sources":{},"topic":"parcels","takes":["Parcel"],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:9-lives', '{"event_types":["Cat"],"module":null,"sources":{"Cat":"system::wiring"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:Bare', '{"event_types":["Bare"],"module":null,"sources":{"Bare":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:audit', '{"event_types":["Audited","Secret"],"module":null,"sources":{"Audited":"system::postgres","Secret":"system::wiring"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:by-channel', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:by-jms', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:by-kafka', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:by-keyword', '{"event_types":["ByKeyword"],"module":null,"sources":{"ByKeyword":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:by-method', '{"event_types":["ByMethod"],"module":null,"sources":{"ByMethod":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:by-path', '{"event_types":["ByPath"],"module":null,"sources":{"ByPath":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:by-rabbit', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:by-two', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:customer.renamed', '{"event_types":["customer.renamed"],"module":null,"sources":{"customer.renamed":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:elsewhere-1', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:invoices', '{"event_types":["FromFile","InvoicedV1","invoice.issued"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:invoices-derived', '{"event_types":["Derived"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:invoices-derived-json', '{"event_types":["DerivedJson"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:invoices-json', '{"event_types":["Tagged"],"module":null,"sources":{"Invoiced":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:kit-receipts', '{"event_types":["Receipt"],"module":null,"sources":{"Receipt":"system::mysql"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:misfits', '{"event_types":["AsInvoice"],"module":null,"sources":{"Anything":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:no-ids', '{"event_types":["Parcel"],"module":null,"sources":{"Parcel":"system::brokers"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:on-topic', '{"event_types":["OnTopic"],"module":null,"sources":{"OnTopic":"system::events"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:order-events', '{"event_types":["CompletedV1"],"module":null,"sources":{"Completed":"system::pubsub"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:orders', '{"event_types":["Cancelled","Order","Ordered","Placed"],"module":null,"sources":{"Cancelled":"system::postgres","Order":"system::contracts","Ordered":"system::pubsub","Placed":"system::postgres"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:orm-booked', '{"event_types":["Booked"],"module":null,"sources":{"Booked":"system::postgres"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:payments', '{"event_types":["PaymentTaken"],"module":null,"sources":{"PaymentTaken":"system::dashboard::shop::payments"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:sales-{region}-{size()}', '{"event_types":["Sold"],"module":null,"sources":{"Sold":"system::producing"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:shipped', '{"event_types":["Shipped"],"module":null,"sources":{"Shipped":"system::postgres_orm"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:telemetry-relayed', '{"event_types":["Relayed"],"module":null,"sources":{"Relayed":"system::telemetry"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:tenant-booked', '{"event_types":["Booked"],"module":null,"sources":{"Booked":"system::postgres_orm"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:unparsable', '{"event_types":["Event"],"module":null,"sources":{"Event":"system::contracts"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:wired-orders', '{"event_types":["OrderedV1"],"module":null,"sources":{"Ordered":"system::wiring"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'false', '0');
INSERT INTO modulith_listener (id, profile, calendar, last_start, paused, revision) OVERRIDING SYSTEM VALUE VALUES ('topic:parcels', '{"event_types":["Packed","Parcel"],"module":null,"sources":{"Packed":"system::postgres_orm","Parcel":"system::postgres_orm"},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":["system"]},"destination":null}', '', '01a2e9b8-662c-7153-bb3a-9373caf635e1', 'true', '0');
INSERT INTO modulith_sample (minute, handled, failed, backlog, lag_ms, listener_id) OVERRIDING SYSTEM VALUE VALUES ('30000000', '2', '4', '5', '0', 'plain');
INSERT INTO modulith_sample (minute, handled, failed, backlog, lag_ms, listener_id) OVERRIDING SYSTEM VALUE VALUES ('30000000', '1', '1', '0', '0', 'subscription:parcels-sub');
INSERT INTO modulith_instance (id, lease_end, leaving, manifest) OVERRIDING SYSTEM VALUE VALUES ('00000000-0000-0000-0000-000000000001', '2027-01-06 06:38:25.930804+00', 'false', '{"name":"dead","delivers":true,"listeners":{"plain":{"event_types":[],"module":null,"sources":{},"topic":null,"takes":[],"replaces":[],"origin":{"name":null,"crates":[]},"destination":null}},"events":[]}');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '0', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '1', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '2', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '3', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '4', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '5', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '6', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '7', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '8', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '9', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '10', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '11', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '12', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '13', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '14', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '15', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '16', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '17', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '18', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '19', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '20', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '21', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '22', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '23', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '24', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '25', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '26', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '27', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '28', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '29', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '30', '00000000-0000-0000-0000-000000000001', 'false');
INSERT INTO modulith_lane (listener_id, lane, owner, inherited) OVERRIDING SYSTEM VALUE VALUES ('plain', '31', '00000000-0000-0000-0000-000000000001', 'false');
SELECT setval('event_publication_id_seq', max(id)) FROM event_publication;
