-- Deletes the finished rows with the ids $1, and counts them. What is left of a batch becomes single rows.
WITH singles AS (
    DELETE FROM {qualifier}modulith_completion WHERE id = ANY ($1) RETURNING id
), batches AS (
    DELETE FROM {qualifier}modulith_completion_batch
    WHERE id_block = ANY (ARRAY(SELECT DISTINCT unnest($1) >> {id_bits}))
        AND EXISTS (SELECT FROM unnest(ids) AS id WHERE (id IN (SELECT unnest($1))) IS TRUE)
    RETURNING *
), members AS (
    SELECT member.*, completion_attempts, completion_date, next_attempt_date, last_resubmission_date, archived,
        listener_id, last_error, id IN (SELECT unnest($1)) AS is_purged
    FROM batches, unnest(ids, events, publication_dates) AS member (id, event, publication_date)
), kept AS (
    INSERT INTO {qualifier}modulith_completion (
        id, event, publication_date, completion_attempts, completion_date, next_attempt_date, last_resubmission_date,
        archived, listener_id, last_error, status
    )
    SELECT id, event, publication_date, completion_attempts, completion_date, next_attempt_date, last_resubmission_date,
        archived, listener_id, last_error, 'COMPLETED'
    FROM members WHERE NOT is_purged
)
SELECT (SELECT count(*) FROM singles) + (SELECT count(*) FROM members WHERE is_purged)
