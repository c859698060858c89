-- Moves delayed events to new positions, after all others. Their rows follow them, and become ready.
INSERT INTO {event} (
    moved_from, publication_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event
)
SELECT id, publication_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event
FROM {event} WHERE {is_due} ORDER BY due_date, id;

UPDATE {delivery} SET waits_for = NULL, event = (
    SELECT moved.id FROM {event} AS old CROSS JOIN {event} AS moved
    WHERE old.id = {delivery}.event AND moved.event_id = old.event_id AND moved.moved_from = old.id
) WHERE {is_of_due};

UPDATE {completion} SET event = (
    SELECT moved.id FROM {event} AS old CROSS JOIN {event} AS moved
    WHERE old.id = {completion}.event AND moved.event_id = old.event_id AND moved.moved_from = old.id
) WHERE {is_of_due};

DELETE FROM {event} WHERE {is_due};
