-- Records failures at the time $3. Each item has the row's id, its new values, and its event's id.
UPDATE {delivery} AS failed SET
    status = item.value ->> 1,
    waits_for = item.value ->> 2,
    next_attempt_date = CAST(item.value ->> 3 AS {date}),
    last_error = item.value ->> 4,
    completion_attempts = CAST(item.value ->> 5 AS BIGINT),
    failures = CAST(item.value ->> 6 AS BIGINT),
    crashes = CAST(item.value ->> 7 AS BIGINT),
    processing_date = $3,
    first_failure_date = coalesce(first_failure_date, $3),
    requeued = TRUE
FROM {items}
WHERE failed.id = CAST(item.value ->> 0 AS BIGINT) AND {is_among_ids}
    AND (event_id = CAST(item.value ->> 8 AS {uuid})) IS TRUE
