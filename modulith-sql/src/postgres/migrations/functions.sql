-- Changes whenever commits may have been lost. A crash of one session restarts no postmaster, but
-- resets the statistics. Before version 15, asking for those means waiting for another process.
CREATE FUNCTION {qualifier}modulith_epoch() RETURNS BIGINT LANGUAGE plpgsql STABLE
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

CREATE FUNCTION {qualifier}modulith_read(
    listener TEXT, lanes BIGINT[], skip BIGINT[], per_lane BIGINT, bytes BIGINT, from_event BIGINT, only_key TEXT,
    watermarks BIGINT[], skip_under_watermarks BIGINT[], skip_keys TEXT
) RETURNS TABLE (
    id BIGINT, event BIGINT, lane BIGINT, event_id UUID, kind TEXT, event_type TEXT, ordering_key TEXT,
    serialized_event TEXT, metadata TEXT, publication_date TIMESTAMPTZ, decided BOOLEAN, started BOOLEAN,
    completion_attempts BIGINT, failures BIGINT, crashes BIGINT, ordered BOOLEAN, blocking BIGINT, parked BIGINT,
    revision BIGINT
) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan SET work_mem = '32MB'
AS $$
#variable_conflict use_column
DECLARE
    -- Mostly no key is held up, and then no row needs a look-up of its own.
    any_held_up BOOLEAN;
    its_revision BIGINT;
    skipped_keys TEXT[] := CASE WHEN skip_keys <> '[]' THEN ARRAY(SELECT json_array_elements_text(CAST(skip_keys AS json))) END;
BEGIN
    SELECT (SELECT event FROM {qualifier}modulith_delivery WHERE listener_id = listener AND waits_for = 'KEY'
            ORDER BY ordering_key, event LIMIT 1) IS NOT NULL
        OR (SELECT event FROM {qualifier}modulith_delivery WHERE listener_id = listener AND ordering_key IS NOT NULL
            AND waits_for IN ('TIME', 'OPERATOR') ORDER BY ordering_key, event LIMIT 1) IS NOT NULL,
        revision
    INTO any_held_up, its_revision FROM {qualifier}modulith_listener
    WHERE id = listener AND NOT paused AND backfill IS NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    RETURN QUERY
    WITH front AS MATERIALIZED (
        SELECT front.* FROM (
            SELECT wanted, watermarks[wanted + 1] AS watermark, least(watermarks[wanted + 1] + 1, (
                SELECT event FROM {qualifier}modulith_delivery
                WHERE listener_id = listener AND lane = wanted AND waits_for IS NULL AND requeued
                ORDER BY event + 0 LIMIT 1
            )) AS first_event
            FROM unnest(lanes) AS wanted OFFSET 0
        ) AS starts, LATERAL (
            SELECT id, event, lane, event_id, ordering_key, decided, status = 'PROCESSING' AS started,
                completion_attempts, failures, crashes
            FROM {qualifier}modulith_delivery
            WHERE listener_id = listener AND waits_for IS NULL
                AND lane BETWEEN wanted AND wanted AND event >= first_event AND event + 0 >= from_event
                AND (ordering_key = ANY (skipped_keys)) IS NOT TRUE
                AND event NOT IN (SELECT unnest(skip))
                AND (event > watermark OR event NOT IN (SELECT unnest(skip_under_watermarks)))
                AND (only_key IS NULL OR ordering_key = only_key)
            ORDER BY lane, event LIMIT per_lane
        ) AS front
    ), held_up AS MATERIALIZED (
        -- Once for each key, since a look-up steps over all that an old snapshot keeps of the key.
        SELECT jsonb_object_agg(key, ARRAY[(
            SELECT event FROM {qualifier}modulith_delivery WHERE listener_id = listener
            AND ordering_key IS NOT NULL AND waits_for IN ('TIME', 'OPERATOR')
            AND ordering_key BETWEEN key AND key ORDER BY ordering_key, event LIMIT 1
        ), (
            SELECT event FROM {qualifier}modulith_delivery WHERE listener_id = listener AND waits_for = 'KEY'
            AND ordering_key BETWEEN key AND key ORDER BY ordering_key, event LIMIT 1
        )]) AS firsts
        FROM (SELECT DISTINCT ordering_key AS key FROM front WHERE any_held_up AND ordering_key IS NOT NULL) AS keys
    )
    SELECT id, event, lane, event_id, kind, event_type, event_key, serialized_event, metadata, publication_date,
        decided, started, completion_attempts, failures, crashes, ordering_key IS NOT NULL,
        coalesce(CASE WHEN any_held_up THEN CAST((SELECT firsts FROM held_up) -> ordering_key ->> 0 AS BIGINT) END, 0),
        coalesce(CASE WHEN any_held_up THEN CAST((SELECT firsts FROM held_up) -> ordering_key ->> 1 AS BIGINT) END, 0),
        its_revision
    FROM (
        SELECT front.*, stored.*, sum(octet_length(serialized_event)) OVER (ORDER BY event ROWS UNBOUNDED PRECEDING)
            - octet_length(serialized_event) AS bytes_before
        FROM (SELECT * FROM front ORDER BY event OFFSET 0) AS front LEFT JOIN LATERAL (
            SELECT kind, event_type, ordering_key AS event_key, serialized_event, metadata, publication_date
            FROM {qualifier}modulith_event WHERE id = front.event OFFSET 0
        ) AS stored ON TRUE
    ) AS page
    WHERE coalesce(bytes_before, 0) < bytes
    ORDER BY event;
END
$$;

CREATE FUNCTION {qualifier}modulith_newest(known BIGINT) RETURNS BIGINT LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
BEGIN
    RETURN coalesce((SELECT id FROM {qualifier}modulith_event WHERE id > known ORDER BY id DESC LIMIT 1), known);
END
$$;

-- The next three run in the application's transactions, whose role may have no right to the tables.
-- They take `as_role`, the one that the session began with, and `SET role` gives the other back at
-- their end. They grant nothing: a session can take only a role that it could SET.
--
-- modulith sets `modulith.open` when it begins a transaction, and it ends with that.

-- Inserts events and their rows, which were made by the interests of `known_revision`. If those are
-- no longer the present ones, it inserts nothing and returns the present ones.
CREATE FUNCTION {qualifier}modulith_insert(
    as_role TEXT, was_marked BOOLEAN, known_revision BIGINT,
    event_ids UUID[], correlation_ids UUID[], kinds TEXT[], types TEXT[], keys TEXT[], payloads TEXT[],
    metadatas TEXT[], dates TIMESTAMPTZ[], due_dates TIMESTAMPTZ[],
    row_events BIGINT[], listeners TEXT[], lanes BIGINT[], row_keys TEXT[], decisions BOOLEAN[], row_due_dates TIMESTAMPTZ[]
) RETURNS TEXT LANGUAGE plpgsql
SET role = 'none' SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    -- A transaction must have its number before it draws an id, or reads could pass that id.
    number XID8 := pg_current_xact_id();
    taken TEXT := CASE WHEN as_role <> 'none' THEN set_config('role', as_role, TRUE) END;
    interests TEXT;
    positions BIGINT[];
    inserted BIGINT := 0;
BEGIN
    IF was_marked AND current_setting('modulith.open', TRUE) IS DISTINCT FROM 'yes' THEN
        RAISE no_active_sql_transaction USING MESSAGE = 'the transaction had ended';
    END IF;
    SELECT CASE WHEN revision <> known_revision THEN value END INTO STRICT interests
    FROM {qualifier}modulith_state WHERE name = 'interests';
    IF interests IS NOT NULL THEN
        RETURN interests;
    END IF;

    -- Most transactions have one event, and unnesting would cost it more than the insert.
    IF cardinality(event_ids) = 1 THEN
        INSERT INTO {qualifier}modulith_event (
            event_id, correlation_id, kind, event_type, ordering_key, serialized_event, metadata, publication_date, due_date
        ) VALUES (
            event_ids[1], correlation_ids[1], kinds[1], types[1], keys[1], payloads[1], metadatas[1], dates[1], due_dates[1]
        ) RETURNING ARRAY[id] INTO positions;
    ELSE
        WITH stored AS (
            INSERT INTO {qualifier}modulith_event (
                event_id, correlation_id, kind, event_type, ordering_key, serialized_event, metadata, publication_date, due_date
            )
            SELECT event_id, correlation_id, kind, type, key, payload, metadata, date, due
            FROM unnest(event_ids, correlation_ids, kinds, types, keys, payloads, metadatas, dates, due_dates)
                WITH ORDINALITY AS new (event_id, correlation_id, kind, type, key, payload, metadata, date, due, place)
            ORDER BY place RETURNING id
        )
        SELECT array_agg(id ORDER BY id) INTO positions FROM stored;
    END IF;
    IF cardinality(positions) IS DISTINCT FROM cardinality(event_ids) THEN
        RAISE 'a trigger or a rule on modulith''s table has dropped an event';
    END IF;

    IF cardinality(listeners) = 1 THEN
        INSERT INTO {qualifier}modulith_delivery (
            event, event_id, publication_date, listener_id, lane, ordering_key, decided, next_attempt_date, waits_for
        ) VALUES (
            positions[row_events[1]], event_ids[row_events[1]], dates[row_events[1]], listeners[1], lanes[1],
            row_keys[1], decisions[1], row_due_dates[1], CASE WHEN row_due_dates[1] IS NOT NULL THEN 'DELAY' END
        );
        GET DIAGNOSTICS inserted = ROW_COUNT;
    ELSIF cardinality(listeners) > 1 THEN
        INSERT INTO {qualifier}modulith_delivery (
            event, event_id, publication_date, listener_id, lane, ordering_key, decided, next_attempt_date, waits_for
        )
        SELECT positions[event], event_ids[event], dates[event], listener, lane,
            key, decided, due, CASE WHEN due IS NOT NULL THEN 'DELAY' END
        FROM unnest(row_events, listeners, lanes, row_keys, decisions, row_due_dates)
            WITH ORDINALITY AS new (event, listener, lane, key, decided, due, place)
        ORDER BY place;
        GET DIAGNOSTICS inserted = ROW_COUNT;
    END IF;
    IF inserted < cardinality(listeners) THEN
        RAISE 'a trigger or a rule on modulith''s table has dropped an event';
    END IF;
    RETURN NULL;
END
$$;

-- `messages` is a JSON array of keys with their dates. Returns how many were new.
CREATE FUNCTION {qualifier}modulith_remember(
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
    INSERT INTO {qualifier}modulith_inbox (subscriber, message_key, publication_date, listener_id, completion_date)
    SELECT whose, message ->> 0, CAST(message ->> 1 AS TIMESTAMPTZ), listener, completed_at
    FROM json_array_elements(CAST(messages AS json)) AS message
    ORDER BY 2 ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    RETURN added;
END
$$;

-- Completes rows, and returns how many. A handler gives the epoch in which they were read, and then
-- an error keeps the COMMIT that follows from running.
CREATE FUNCTION {qualifier}modulith_finish(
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
        DELETE FROM {qualifier}modulith_delivery
        WHERE id = ANY (ids) AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE;
    ELSE
        WITH done AS (
            DELETE FROM {qualifier}modulith_delivery
            WHERE id = ANY (ids) AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE
            RETURNING id, event, listener_id, publication_date, next_attempt_date, last_resubmission_date, last_error,
                completion_attempts + CAST(status <> 'PROCESSING' AS INTEGER)
        )
        INSERT INTO {qualifier}modulith_completion (
            id, event, listener_id, publication_date, next_attempt_date, last_resubmission_date, last_error,
            completion_attempts, status, completion_date, archived
        )
        SELECT *, 'COMPLETED', completed_at, mode = 'ARCHIVE' FROM done;
    END IF;
    GET DIAGNOSTICS completed = ROW_COUNT;
    IF read_in IS NOT NULL AND (completed < cardinality(ids) OR read_in <> {qualifier}modulith_epoch()) THEN
        RAISE no_data_found USING MESSAGE = 'an event could not be completed, so its handler is rolled back';
    END IF;
    RETURN completed;
END
$$;

-- A function's statements would look for the tables on its caller's search path.
DO $$
DECLARE
    home REGNAMESPACE := (SELECT relnamespace FROM pg_class WHERE oid = CAST('{qualifier}modulith_event' AS REGCLASS));
    name TEXT;
BEGIN
    FOREACH name IN ARRAY ARRAY['read', 'newest', 'insert', 'remember', 'finish'] LOOP
        EXECUTE format('ALTER FUNCTION %s.%I SET search_path = %1$s, pg_temp', home, '{prefix}modulith_' || name);
    END LOOP;
END
$$;
