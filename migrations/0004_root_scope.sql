-- Azure's root scope has a live reader.
UPDATE scope SET reader = name, dirty = 1 WHERE name = '/';
