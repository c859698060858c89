-- Adds a row for each item whose event is still there, unless the listener has one of it already.
INSERT INTO {delivery} (
    event, event_id, lane, ordering_key, next_attempt_date, waits_for, listener_id, publication_date, decided, requeued
)
SELECT past.id, past.event_id, {lane}, CASE WHEN {ordered} = 1 THEN past.ordering_key END, past.due_date,
    CASE WHEN past.due_date IS NOT NULL THEN 'DELAY' END, $1, $3, FALSE, TRUE
FROM {items} CROSS JOIN {event} AS past
WHERE past.id = {position} AND EXISTS ({advanced})
    AND (SELECT count(*) FROM {delivery} AS had WHERE had.event = past.id AND had.listener_id = $1) = 0
ORDER BY {position}
