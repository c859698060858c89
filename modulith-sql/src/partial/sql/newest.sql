-- The newest ready row of the listener $1 that is not held in memory, and whose key nothing holds up.
SELECT event, lane, ordering_key FROM {delivery} AS newest {by_event}
WHERE coalesce(waits_for, '') = '' AND listener_id = $1 AND {in_lanes} AND NOT {is_held}
    AND (ordering_key IS NULL OR coalesce({first_blocking}, {first_parked}) IS NULL)
ORDER BY event DESC LIMIT 1
