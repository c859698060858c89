-- Moves a range of rows from format 1, where each had a copy of its event. It is one transaction.
UPDATE {qualifier}modulith_state SET revision = revision WHERE name = 'upgrade';

INSERT INTO {qualifier}modulith_old_rows (
    id, lane, completion_attempts, publication_date, next_attempt_date, last_resubmission_date, completion_date,
    event_id, ordered, status, listener_id, event_type, ordering_key, serialized_event, metadata, last_error
)
SELECT id, lane, completion_attempts, publication_date, next_attempt_date, last_resubmission_date, completion_date,
    event_id, ordered, status, listener_id, event_type, ordering_key, serialized_event, metadata, last_error
FROM {qualifier}modulith_old_archive
WHERE id > {after} AND id <= {until} AND id > (SELECT revision FROM {qualifier}modulith_state WHERE name = 'upgrade');

-- A row shares the event of the first row that is identical to it. Messages and time events are not
-- shared between listeners, and no listener may get two incomplete rows of one event.
-- `IS TRUE` and `+ 0` keep every plan on the index of event ids.
INSERT INTO {qualifier}modulith_moving (id, event)
SELECT id, CASE
    WHEN completion_date IS NULL AND (
        SELECT count(*) FROM {qualifier}modulith_old_rows AS twin
        WHERE twin.event_id = own.event_id AND twin.id + 0 < own.id AND twin.event_type = own.event_type
            AND (twin.listener_id = own.listener_id AND twin.completion_date IS NULL) IS TRUE
    ) > 0 THEN id
    ELSE coalesce((
        SELECT min(twin.id + 0) FROM {qualifier}modulith_old_rows AS twin
        WHERE twin.event_id = own.event_id AND twin.id + 0 < own.id AND twin.event_type = own.event_type
            AND (twin.listener_id = own.listener_id OR coalesce(own.ordering_key, '') <> 'modulith.time'
                AND NOT (substr(own.listener_id, 1, 6) = 'topic:' OR substr(own.listener_id, 1, 13) = 'subscription:')
                AND NOT (substr(twin.listener_id, 1, 6) = 'topic:' OR substr(twin.listener_id, 1, 13) = 'subscription:'))
            AND (twin.status = 'PUBLISHED' AND coalesce(twin.waits_for, '') = 'TIME')
                = (own.status = 'PUBLISHED' AND coalesce(own.waits_for, '') = 'TIME')
            AND (twin.ordering_key = own.ordering_key OR twin.ordering_key IS NULL AND own.ordering_key IS NULL) IS TRUE
            AND (twin.metadata = own.metadata OR twin.metadata IS NULL AND own.metadata IS NULL)
            AND twin.serialized_event = own.serialized_event
    ), id)
END
FROM {qualifier}modulith_old_rows AS own
WHERE id > {after} AND id <= {until} AND id > (SELECT revision FROM {qualifier}modulith_state WHERE name = 'upgrade');

-- Of events with one id and type, only the first is history.
INSERT INTO {qualifier}modulith_event (
    id, publication_date, due_date, event_id, event_type, ordering_key, metadata, serialized_event, kind
)
SELECT own.id, publication_date, CASE WHEN (own.status = 'PUBLISHED' AND coalesce(own.waits_for, '') = 'TIME') THEN next_attempt_date END,
    event_id, event_type, ordering_key, metadata, serialized_event, CASE
    WHEN (substr(own.listener_id, 1, 6) = 'topic:' OR substr(own.listener_id, 1, 13) = 'subscription:') THEN 'MESSAGE'
    WHEN ordering_key = 'modulith.time' OR (
        SELECT count(*) FROM {qualifier}modulith_old_rows AS twin
        WHERE twin.event_id = own.event_id AND twin.id + 0 < own.id AND twin.event_type = own.event_type
            AND NOT (substr(twin.listener_id, 1, 6) = 'topic:' OR substr(twin.listener_id, 1, 13) = 'subscription:')
    ) > 0 THEN 'PRIVATE'
    ELSE 'EVENT'
END
FROM {qualifier}modulith_moving AS moving LEFT JOIN {qualifier}modulith_old_rows AS own ON own.id = moving.id
WHERE moving.event = moving.id;

INSERT INTO {qualifier}modulith_delivery (
    id, event, lane, completion_attempts, failures, crashes, publication_date, processing_date, first_failure_date,
    next_attempt_date, last_resubmission_date, event_id, decided, requeued, status, listener_id, last_error,
    ordering_key, waits_for
)
SELECT own.id, moving.event, lane, completion_attempts, failures, crashes, publication_date, processing_date,
    first_failure_date, next_attempt_date, last_resubmission_date, event_id, TRUE, requeued, status, listener_id,
    last_error, CASE WHEN ordered THEN ordering_key END,
    CASE WHEN (own.status = 'PUBLISHED' AND coalesce(own.waits_for, '') = 'TIME') THEN 'DELAY' ELSE waits_for END
FROM {qualifier}modulith_moving AS moving LEFT JOIN {qualifier}modulith_old_rows AS own ON own.id = moving.id
WHERE (completion_date IS NULL) IS TRUE;

INSERT INTO {qualifier}modulith_completion (
    id, event, completion_attempts, publication_date, completion_date, next_attempt_date, last_resubmission_date,
    status, listener_id, last_error, archived
)
SELECT own.id, moving.event, completion_attempts, publication_date, completion_date, next_attempt_date,
    last_resubmission_date, status, listener_id, last_error,
    (SELECT count(*) FROM {qualifier}modulith_old_archive AS archive WHERE archive.id = own.id) > 0
FROM {qualifier}modulith_moving AS moving LEFT JOIN {qualifier}modulith_old_rows AS own ON own.id = moving.id
WHERE (completion_date IS NULL) IS NOT TRUE;

DELETE FROM {qualifier}modulith_moving;

UPDATE {qualifier}modulith_state SET revision = {until} WHERE name = 'upgrade' AND revision < {until};
