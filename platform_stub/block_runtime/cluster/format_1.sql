-- What workers share, beside the journal's own tables. DBOS keeps the queue, in its own schema.
-- These are the tables of format 1. format_2.sql changes them, and functions.sql works on them.

-- A run on workers. Each resume is a new attempt, with new shards.
CREATE TABLE jobs (
    run TEXT PRIMARY KEY,
    attempt TEXT NOT NULL,
    settings JSONB NOT NULL,
    cap NUMERIC NOT NULL,
    drawn NUMERIC NOT NULL,  -- spent, reserved, or reserved by a worker that was then lost
    exhausted BOOLEAN NOT NULL DEFAULT false,
    refused JSONB NOT NULL DEFAULT '{}',  -- the accounts that a provider has turned away
    cancelled BOOLEAN NOT NULL DEFAULT false,
    ended BOOLEAN NOT NULL DEFAULT false
);

CREATE TABLE shards (
    run TEXT REFERENCES jobs ON DELETE CASCADE,
    first_row INTEGER,
    end_row INTEGER NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    report BYTEA,  -- null until it has ended
    PRIMARY KEY (run, first_row)
);
CREATE INDEX ON shards (run) WHERE report IS NULL;

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    seen TIMESTAMPTZ NOT NULL,
    silence INTERVAL NOT NULL  -- after so long without a word, it counts as lost
);

-- A worker's right to run a shard. Without it, the worker can neither spend nor write.
CREATE TABLE leases (
    id TEXT PRIMARY KEY,
    worker TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
    run TEXT NOT NULL,
    first_row INTEGER NOT NULL,
    estimate NUMERIC NOT NULL,
    held NUMERIC NOT NULL DEFAULT 0,
    spent NUMERIC NOT NULL DEFAULT 0,
    writes BIGINT NOT NULL DEFAULT 0,
    UNIQUE (run, first_row),
    FOREIGN KEY (run, first_row) REFERENCES shards ON DELETE CASCADE
);

-- The slots of rate limits that are in use. Under the holder '' they are only waiting to expire.
CREATE TABLE turns (
    name TEXT NOT NULL,
    holder TEXT NOT NULL,
    slots INTEGER NOT NULL,
    until TIMESTAMPTZ NOT NULL
);
CREATE INDEX ON turns (name);
