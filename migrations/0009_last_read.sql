-- When it was last read, kept from the time at which its reader stops being read.
ALTER TABLE scope ADD COLUMN last_read BIGINT;
