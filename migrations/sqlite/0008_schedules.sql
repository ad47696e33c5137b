-- When next_at was worked out, which shows a clock that has been set back since.
ALTER TABLE schedules ADD COLUMN set_at BIGINT;
