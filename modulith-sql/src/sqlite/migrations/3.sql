-- Moves the rows that are left. New ids go on from the old ones.
{move_rows}
DELETE FROM sqlite_sequence WHERE name IN ('{prefix}modulith_event', '{prefix}modulith_delivery');
INSERT INTO sqlite_sequence
SELECT column1, seq FROM sqlite_sequence, (VALUES ('{prefix}modulith_event'), ('{prefix}modulith_delivery'))
WHERE name = '{prefix}modulith_old_rows';
