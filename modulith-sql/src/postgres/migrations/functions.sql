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

-- The first row of its result describes the deliveries, in its last two columns. Each other row is one of
-- their events: all of them up to the size `bytes`, and perhaps some more.
CREATE FUNCTION {qualifier}modulith_read(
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
    SELECT (SELECT event FROM {qualifier}modulith_delivery WHERE listener_id = listener AND waits_for = 'KEY'
            ORDER BY ordering_key, event LIMIT 1) IS NOT NULL
        OR (SELECT event FROM {qualifier}modulith_delivery WHERE listener_id = listener AND ordering_key IS NOT NULL
            AND waits_for IN ('TIME', 'OPERATOR') ORDER BY ordering_key, event LIMIT 1) IS NOT NULL,
        (SELECT event FROM {qualifier}modulith_delivery WHERE listener_id = listener AND waits_for IS NULL AND requeued
            ORDER BY lane, event + 0 LIMIT 1) IS NOT NULL,
        revision
    INTO any_held_up, any_requeued, its_revision FROM {qualifier}modulith_listener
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
            SELECT event FROM {qualifier}modulith_delivery
            WHERE listener_id = listener AND lane = wanted AND waits_for IS NULL AND requeued
            ORDER BY event + 0 LIMIT 1
        ) END) AS first_event
        FROM unnest(lanes) AS wanted OFFSET 0
    ) AS starts, LATERAL (
        SELECT event, id, lane, decided, ordering_key, status, completion_attempts, failures, crashes
        FROM {qualifier}modulith_delivery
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
            SELECT event FROM {qualifier}modulith_delivery WHERE listener_id = listener
            AND ordering_key IS NOT NULL AND waits_for IN ('TIME', 'OPERATOR')
            AND ordering_key BETWEEN key AND key ORDER BY ordering_key, event LIMIT 1
        ), (
            SELECT event FROM {qualifier}modulith_delivery WHERE listener_id = listener AND waits_for = 'KEY'
            AND ordering_key BETWEEN key AND key ORDER BY ordering_key, event LIMIT 1
        )]) INTO held_keys
        FROM (SELECT DISTINCT key FROM unnest(keys) AS key WHERE key IS NOT NULL) AS each_key;
    END IF;
    facts := json_build_object('revision', its_revision, 'epoch', {qualifier}modulith_epoch(), 'tried', tried, 'held_keys', held_keys);
    RETURN NEXT;

    -- A running sum of sizes is slow, so it is taken only of the events that exceed their share.
    share := bytes / cardinality(positions);
    RETURN QUERY
    SELECT id, event_id, kind, event_type, ordering_key, serialized_event, metadata, publication_date,
        CAST(NULL AS BIGINT[]), CAST(NULL AS TEXT)
    FROM {qualifier}modulith_event WHERE id = ANY (positions) AND octet_length(serialized_event) <= share;
    GET DIAGNOSTICS sent = ROW_COUNT;
    IF sent < cardinality(positions) THEN
        RETURN QUERY
        SELECT id, event_id, kind, event_type, ordering_key, serialized_event, metadata, publication_date,
            CAST(NULL AS BIGINT[]), CAST(NULL AS TEXT)
        FROM (
            SELECT *, sum(octet_length(serialized_event)) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) AS bytes_so_far
            FROM {qualifier}modulith_event WHERE id = ANY (positions) AND octet_length(serialized_event) > share
        ) AS large
        WHERE bytes_so_far - octet_length(serialized_event) < bytes;
    END IF;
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
    FROM {qualifier}modulith_state WHERE name = 'interests';
    IF interests IS NOT NULL THEN
        RETURN interests;
    END IF;

    WITH stored AS (
        INSERT INTO {qualifier}modulith_event (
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

    INSERT INTO {qualifier}modulith_delivery (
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
        DELETE FROM {qualifier}modulith_delivery
        WHERE id = ANY (ids) AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE;
        GET DIAGNOSTICS completed = ROW_COUNT;
    ELSE
        WITH done AS (
            DELETE FROM {qualifier}modulith_delivery
            WHERE id = ANY (ids) AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE
            RETURNING id, event, publication_date, next_attempt_date, last_resubmission_date, last_error,
                completion_attempts + CAST(status <> 'PROCESSING' AS INTEGER) AS attempts
        ), kept AS (
            INSERT INTO {qualifier}modulith_completion_batch (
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
    IF read_in IS NOT NULL AND (completed < cardinality(ids) OR read_in <> {qualifier}modulith_epoch()) THEN
        RAISE no_data_found USING MESSAGE = 'an event could not be completed, so its handler is rolled back';
    END IF;
    RETURN completed;
END
$$;

-- Most transactions have one event or one row, and the role that their session began with. For those,
-- switching the role and the search path would cost as much as the write. The next two do without, and
-- leave every other case to the functions above. Below, the tables' schema replaces `modulith_home`.

CREATE FUNCTION {qualifier}modulith_insert_one(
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
        INSERT INTO modulith_home.{prefix}modulith_event (
            event_id, correlation_id, kind, event_type, ordering_key, serialized_event, metadata, publication_date, due_date
        )
        SELECT its_id, its_correlation, its_kind, type, key, payload, its_metadata, date, due
        FROM modulith_home.{prefix}modulith_state WHERE name = 'interests' AND revision = known_revision
        RETURNING id INTO stored;
    END IF;
    IF stored IS NULL THEN
        RETURN modulith_home.{prefix}modulith_insert(
            as_role, was_marked, known_revision, ARRAY[its_id], ARRAY[its_correlation], ARRAY[its_kind], ARRAY[type],
            ARRAY[key], ARRAY[payload], ARRAY[its_metadata], ARRAY[date], ARRAY[due], listeners, lanes, row_keys, decisions,
            array_fill(due, ARRAY[cardinality(listeners)]), array_fill(1, ARRAY[cardinality(listeners)])
        );
    END IF;
    INSERT INTO modulith_home.{prefix}modulith_delivery (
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

CREATE FUNCTION {qualifier}modulith_finish_one(
    row_id BIGINT, its_id UUID, listener TEXT, mode TEXT, completed_at TIMESTAMPTZ, read_in BIGINT, as_role TEXT
) RETURNS BIGINT LANGUAGE plpgsql
SET enable_seqscan = off SET lock_timeout = '20s'
AS $$
BEGIN
    IF mode <> 'DELETE' AND current_setting('role') = as_role AND current_setting('modulith.open', TRUE) = 'yes'
        AND read_in = modulith_home.{prefix}modulith_epoch()
    THEN
        WITH done AS (
            DELETE FROM modulith_home.{prefix}modulith_delivery
            WHERE id = row_id AND (event_id = its_id AND listener_id = listener) IS TRUE
            RETURNING id, event, listener_id, publication_date, next_attempt_date, last_resubmission_date, last_error,
                completion_attempts + CAST(status <> 'PROCESSING' AS INTEGER)
        )
        INSERT INTO modulith_home.{prefix}modulith_completion (
            id, event, listener_id, publication_date, next_attempt_date, last_resubmission_date, last_error,
            completion_attempts, status, completion_date, archived
        )
        SELECT *, 'COMPLETED', completed_at, mode = 'ARCHIVE' FROM done;
    END IF;
    IF FOUND THEN
        RETURN 1;
    END IF;
    RETURN modulith_home.{prefix}modulith_finish(ARRAY[row_id], ARRAY[its_id], listener, mode, completed_at, read_in, as_role);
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
    FOREACH name IN ARRAY ARRAY['insert_one', 'finish_one'] LOOP
        EXECUTE replace(
            pg_get_functiondef(CAST(format('%s.%I', home, '{prefix}modulith_' || name) AS REGPROC)), 'modulith_home.', home || '.'
        );
    END LOOP;
END
$$;
