-- The front of each lane in $2, for the listener $1. It leaves out the positions $3 and the keys $10, and takes
-- $4 rows of each lane and $5 bytes in all. A probe begins at the position $6, or takes only the key $7.
SELECT page.id, page.event, lane, page.event_id, kind, event_type, its.ordering_key, serialized_event, metadata,
    its.publication_date, decided, status = 'PROCESSING', completion_attempts, failures, crashes,
    page.ordering_key IS NOT NULL,
    -- Mostly no key is held up, and then no row needs a look-up of its own.
    coalesce(CASE WHEN coalesce({any_blocking}, {any_parked}) IS NOT NULL THEN {first_blocking} END, 0),
    coalesce(CASE WHEN coalesce({any_blocking}, {any_parked}) IS NOT NULL THEN {first_parked} END, 0),
    (SELECT revision FROM {prefix}modulith_listener WHERE id = $1), 0
FROM {prefix}modulith_delivery AS page LEFT JOIN {prefix}modulith_event AS its ON its.id = page.event
WHERE page.id IN (
    SELECT id FROM (
        SELECT id, sum(size) OVER (ORDER BY event ROWS UNBOUNDED PRECEDING) - size AS bytes_before FROM (
            SELECT front.id, front.event, coalesce((
                SELECT octet_length(serialized_event) FROM {prefix}modulith_event AS its WHERE its.id = front.event
            ), 0) AS size
            FROM json_each($2) AS item CROSS JOIN {prefix}modulith_delivery AS front ON front.id IN (
                SELECT id FROM {prefix}modulith_delivery INDEXED BY {prefix}modulith_delivery_ready
                -- Without the cast, SQLite does not trust the order of the index and sorts the whole lane.
                WHERE waits_for IS NULL AND listener_id = $1 AND lane = CAST(item.value AS INTEGER) AND event >= $6
                    AND event NOT IN (SELECT value FROM json_each($3))
                    AND ($7 IS NULL OR ordering_key = $7)
                    AND ($10 = '[]' OR ordering_key IS NULL OR ordering_key NOT IN (SELECT value FROM json_each($10)))
                ORDER BY listener_id, lane, event LIMIT $4
            )
            LIMIT -1
        )
    ) WHERE bytes_before < $5
) AND (SELECT NOT paused AND backfill IS NULL FROM {prefix}modulith_listener WHERE id = $1)
