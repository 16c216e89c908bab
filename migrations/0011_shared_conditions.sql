-- A body has each condition once. This lists the later grants that share one, which the body holds without it.
ALTER TABLE finding ADD COLUMN shared_conditions TEXT NOT NULL DEFAULT '[]';
