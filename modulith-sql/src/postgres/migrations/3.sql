-- Moves the rows that are left. New ids go on from the old ones.
{move_rows}
SELECT setval(pg_get_serial_sequence(name, 'id'), first_free, FALSE)
FROM nextval(pg_get_serial_sequence('{qualifier}modulith_old_rows', 'id')) AS first_free,
    unnest(ARRAY['{qualifier}modulith_event', '{qualifier}modulith_delivery']) AS name;
