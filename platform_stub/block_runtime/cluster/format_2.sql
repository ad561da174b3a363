-- A run's settings are in the journal's description of it, and its rows' outcomes in the journal.
ALTER TABLE jobs RENAME TO attempts;
ALTER TABLE attempts DROP COLUMN settings;
ALTER TABLE turns RENAME COLUMN slots TO permits;
