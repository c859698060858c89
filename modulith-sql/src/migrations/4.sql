-- Release 0.1 kept only the events that a listener had a row for, so what it leaves is no whole history.
UPDATE {qualifier}modulith_state SET revision = 1
WHERE name = 'purged' AND EXISTS (SELECT 1 FROM {qualifier}modulith_listener);

-- All rows of format 1 have been moved.
DROP TABLE IF EXISTS {qualifier}modulith_old_rows;
DROP TABLE IF EXISTS {qualifier}modulith_old_archive;
DROP TABLE IF EXISTS {qualifier}modulith_moving;
DELETE FROM {qualifier}modulith_state WHERE name = 'upgrade';
