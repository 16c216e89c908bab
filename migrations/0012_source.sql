-- The folder of a state's source, and the files that it was last read from.
ALTER TABLE state ADD COLUMN source_folder TEXT;
ALTER TABLE state ADD COLUMN source_files TEXT;
