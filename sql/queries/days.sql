-- name: open_ahead
-- Without a partition nothing fails, since rows are then kept; so this gives way rather than wait.
SELECT set_config('lock_timeout', '2s', true);
SELECT hookd.open_day(current_date + ahead) FROM generate_series(0, 2) AS ahead;
