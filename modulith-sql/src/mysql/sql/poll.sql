-- Whether each listener has rows that are ready, parked, or waiting for a retry.
SELECT id, paused, revision,
    EXISTS (SELECT 1 FROM {delivery} FORCE INDEX (by_queue) WHERE queue = 'READY' AND listener_id = known.id),
    EXISTS (SELECT 1 FROM {delivery} FORCE INDEX (by_queue) WHERE queue = 'KEY' AND listener_id = known.id),
    EXISTS (SELECT 1 FROM {delivery} FORCE INDEX (by_queue) WHERE queue = 'TIME' AND listener_id = known.id),
    @modulith_epoch, backfill IS NOT NULL, {next_release}
FROM {listeners} AS known WHERE id IN ({ids})
