-- What each listener has waiting. Every subquery reads one index entry.
SELECT known.id, paused, revision, {first_ready} IS NOT NULL, {first_parked} IS NOT NULL, {next_due}, {epoch},
    backfill IS NOT NULL, {next_release}
FROM {listener} AS known
WHERE known.id IN (SELECT item.value ->> 0 FROM {items})
