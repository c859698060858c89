-- All rows of format 1 have been moved.
DROP TABLE IF EXISTS {qualifier}modulith_old_rows;
DROP TABLE IF EXISTS {qualifier}modulith_old_archive;
DROP TABLE IF EXISTS {qualifier}modulith_moving;
DELETE FROM {qualifier}modulith_state WHERE name = 'upgrade';
