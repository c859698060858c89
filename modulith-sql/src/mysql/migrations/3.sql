-- Moves the rows that are left.
START TRANSACTION;
{move_rows}
COMMIT;

-- New ids go on from the old ones. A counter keeps what an insert did to it, also after a rollback.
START TRANSACTION;
INSERT INTO {prefix}modulith_old_rows (lane, publication_date, event_id, ordered, listener_id, event_type, serialized_event)
VALUES (0, now(), '', FALSE, '', '', '');
SET @modulith_last = last_insert_id() - 1;
INSERT IGNORE INTO {prefix}modulith_event (id, publication_date, event_id, kind, event_type, serialized_event)
SELECT @modulith_last, now(), '', '', '', '' FROM DUAL WHERE @modulith_last > 0;
INSERT IGNORE INTO {prefix}modulith_delivery (id, event, lane, publication_date, event_id, decided, listener_id)
SELECT @modulith_last, 0, 0, now(), '', TRUE, '' FROM DUAL WHERE @modulith_last > 0;
ROLLBACK;
