-- Hops through up to $3 keys in the index of parked rows.
WITH RECURSIVE walk (head, step) AS (
    SELECT {first_key}, 1
    UNION ALL
    SELECT {next_key}, step + 1 FROM walk WHERE head IS NOT NULL AND step < $3
)
SELECT head, {first_parked}, coalesce({first_blocking}, 0) FROM walk WHERE head IS NOT NULL
