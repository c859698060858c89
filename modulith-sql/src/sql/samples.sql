-- Merges the samples of some minutes into periods, first for each listener and then for all.
SELECT began, CAST(sum(handled) AS {integer}), CAST(sum(failed) AS {integer}), CAST(sum(backlog) AS {integer}), max(lag_ms)
FROM (
    SELECT minute - minute % $3 AS began, sum(handled) AS handled, sum(failed) AS failed, max(backlog) AS backlog,
        max(lag_ms) AS lag_ms
    FROM {sample}
    WHERE minute >= $1 AND minute < $2 AND ($4 IS NULL OR listener_id = $4)
    GROUP BY 1, listener_id
) AS each_listener
GROUP BY began ORDER BY began
