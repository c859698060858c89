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

-- The next three run in the application's transactions, whose role may have no right to the tables.
-- They take `as_role`, the one that the session began with, and `SET role` gives the other back at
-- their end. They grant nothing: a session can take only a role that it could SET.
--
-- modulith sets `modulith.open` when it begins a transaction, and it ends with that.

CREATE FUNCTION {qualifier}modulith_insert(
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
        INSERT INTO {qualifier}event_publication (
            event_id, listener_id, event_type, ordering_key, ordered, lane, serialized_event, metadata,
            publication_date, next_attempt_date, waits_for
        ) VALUES (
            event_ids[1], listeners[1], types[1], keys[1], ordering[1], lanes[1], payloads[1], metadatas[1],
            dates[1], due_dates[1], CASE WHEN due_dates[1] IS NOT NULL THEN 'TIME' END
        );
    ELSE
        INSERT INTO {qualifier}event_publication (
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
-- an error keeps the COMMIT that follows from running. `modulith_complete` stays for release 0.1.0.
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
        DELETE FROM {qualifier}event_publication
        WHERE id = ANY (ids) AND completion_date IS NULL
            AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE;
    ELSE
        UPDATE {qualifier}event_publication
        SET status = 'COMPLETED', completion_date = completed_at, waits_for = NULL,
            completion_attempts = completion_attempts + CAST(status <> 'PROCESSING' AS INTEGER)
        WHERE id = ANY (ids) AND completion_date IS NULL
            AND (event_id = event_ids[width_bucket(id, ids)] AND listener_id = listener) IS TRUE;
    END IF;
    GET DIAGNOSTICS completed = ROW_COUNT;
    IF read_in IS NOT NULL AND (completed < cardinality(ids) OR read_in <> {qualifier}modulith_epoch()) THEN
        RAISE no_data_found USING MESSAGE = 'an event could not be completed, so its handler is rolled back';
    END IF;

    IF mode = 'ARCHIVE' THEN
        WITH moved AS (
            DELETE FROM {qualifier}event_publication WHERE id = ANY (ids) AND status = 'COMPLETED' RETURNING *
        )
        INSERT INTO {qualifier}event_publication_archive SELECT * FROM moved;
    END IF;
    RETURN completed;
END
$$;

-- A function's statements would look for the tables on its caller's search path.
DO $$
DECLARE
    home REGNAMESPACE := (SELECT relnamespace FROM pg_class WHERE oid = CAST('{qualifier}event_publication' AS REGCLASS));
    name TEXT;
BEGIN
    FOREACH name IN ARRAY ARRAY['read', 'newest', 'insert', 'remember', 'finish'] LOOP
        EXECUTE format('ALTER FUNCTION %s.%I SET search_path = %1$s, pg_temp', home, '{prefix}modulith_' || name);
    END LOOP;
END
$$;
