-- Whether a listener that is not paused has something to do at the time $2. The walk hops through the keys
-- with parked rows, and looks for one whose first parked row comes before any blocking one.
WITH RECURSIVE active AS (
    SELECT id, backfill FROM {listener} WHERE id IN (SELECT item.value ->> 0 FROM {items}) AND NOT paused
), walk (listener, head) AS (
    SELECT known.id, {first_key} FROM active AS known
    UNION ALL
    SELECT listener, {next_key} FROM walk WHERE head IS NOT NULL
)
SELECT EXISTS (
    SELECT 1 FROM active AS known
    WHERE backfill IS NOT NULL OR {first_ready} IS NOT NULL OR {next_due} <= $2 OR {next_release} <= $2
) OR EXISTS (SELECT 1 FROM walk WHERE head IS NOT NULL AND coalesce({first_blocking} > {first_parked}, TRUE))
