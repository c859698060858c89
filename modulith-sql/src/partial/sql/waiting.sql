-- The figures of each listener, and the first ready row of all its lanes.
WITH lanes (number) AS (VALUES {lanes}), known AS MATERIALIZED (
    SELECT known.id, CASE WHEN {any_ready} IS NOT NULL THEN (SELECT min({first_in_lane}) FROM lanes) END AS first_ready
    FROM (SELECT CAST(item.value ->> 0 AS TEXT) AS id FROM {items}) AS known
)
SELECT known.id, {figures}, coalesce(first_ready, 0),
    (SELECT {due_since} FROM {delivery} AS first WHERE first.id = first_ready)
FROM known
