-- What keeps modulith from working here, each with its fix. $1 is the table of events, and $2 a JSON
-- array of the tables and rights that this instance needs.
WITH needs AS (
    SELECT CAST(need ->> 0 AS REGCLASS) AS "table", need ->> 1 AS "right"
    FROM json_array_elements(CAST($2 AS json)) AS need
)
SELECT $3 WHERE current_setting('transaction_read_only') = 'on'

UNION ALL
SELECT format(
    'its ids would not ascend with time, so events would be skipped or reordered; '
    'run `ALTER SEQUENCE %s CACHE 1 INCREMENT 1 NO CYCLE`', CAST(seqrelid AS REGCLASS)
)
FROM pg_sequence
WHERE seqrelid = CAST(pg_get_serial_sequence($1, 'id') AS REGCLASS) AND (seqcache > 1 OR seqincrement < 0 OR seqcycle)

UNION ALL
SELECT format('a right is missing; run `GRANT %s ON %s TO %I`', "right", "table", current_user)
FROM needs WHERE NOT has_table_privilege("table", "right")

UNION ALL
SELECT DISTINCT format(
    'row-level security could hide rows of %1$s from delivery; connect as its owner, or '
    'run `CREATE POLICY modulith ON %1$s TO %2$I USING (true)` and let no restrictive policy cover that role',
    "table", current_user
)
FROM needs
WHERE row_security_active("table") AND (
    SELECT bool_and(polpermissive) AND bool_or(polcmd = '*' AND pg_get_expr(polqual, polrelid) = 'true')
    FROM pg_policy
    WHERE polrelid = "table"
        AND EXISTS (SELECT FROM unnest(polroles) AS covered WHERE covered = 0 OR pg_has_role(covered, 'USAGE'))
) IS NOT TRUE
