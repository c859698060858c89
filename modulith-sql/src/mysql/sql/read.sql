-- The rows at the fronts of the lanes, with their events, up to a size.
SELECT own.id, own.event, lane, own.event_id, kind, event_type, its.ordering_key, serialized_event, metadata,
    its.publication_date, decided, status = 'PROCESSING', completion_attempts, failures, crashes,
    own.ordering_key IS NOT NULL, 0, 0,
    (SELECT revision FROM {listeners} AS known WHERE known.id = {listener}), @modulith_epoch
FROM (
    SELECT fronts.id AS chosen, sum(bytes) OVER (ORDER BY fronts.event ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before
    FROM ({fronts}) AS fronts LEFT JOIN {event} AS its FORCE INDEX (PRIMARY) ON its.id = fronts.event
) AS page
STRAIGHT_JOIN {delivery} AS own FORCE INDEX (PRIMARY) ON own.id = chosen
LEFT JOIN {event} AS its FORCE INDEX (PRIMARY) ON its.id = own.event
WHERE coalesce(bytes_before, 0) < {bytes}
    AND (SELECT NOT paused AND backfill IS NULL FROM {listeners} AS known WHERE known.id = {listener})
