-- Records the listeners of the instance $1. Instance ids ascend with time, so `last_start` tells which
-- instance started last.
INSERT INTO {listener} AS known (last_start, id, profile, backfill)
SELECT $1, item.value ->> 0, item.value ->> 1, item.value ->> 2 FROM {items} WHERE TRUE
ON CONFLICT (id) DO UPDATE SET last_start = excluded.last_start, profile = excluded.profile
WHERE known.last_start < excluded.last_start
