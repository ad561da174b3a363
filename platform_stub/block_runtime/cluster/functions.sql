-- The steps that must be whole, however many workers take them at once. Every upgrade renews them.
DROP FUNCTION IF EXISTS submit, conclude, take, fence, draw, pace;

-- A function that raises XB002 finds that its transaction was sent again after a lost reply.

-- Opens an attempt, unless the run is under way here or in a single process.
CREATE FUNCTION submit(_run TEXT, _attempt TEXT, _cap NUMERIC, _spent NUMERIC)
RETURNS VOID LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM attempts WHERE run = _run AND attempt = _attempt) THEN
        RAISE 'it is written already' USING ERRCODE = 'XB002';
    END IF;
    INSERT INTO attempts (run, attempt, cap, drawn)
        VALUES (_run, _attempt, _cap, _spent)
        ON CONFLICT (run) DO UPDATE SET attempt = _attempt, cap = _cap,
            drawn = greatest(attempts.drawn, _spent), exhausted = false, refused = '{}',
            cancelled = false, ended = false
        WHERE attempts.ended;
    IF NOT (FOUND AND pg_try_advisory_xact_lock(1, hashtext(_run))) THEN
        RAISE 'the run is under way' USING ERRCODE = 'XB003';
    END IF;
END $$;

-- Opens the write of a run's result, which happens once an attempt.
CREATE FUNCTION conclude(_run TEXT, _attempt TEXT) RETURNS VOID LANGUAGE plpgsql AS $$
BEGIN
    UPDATE attempts SET ended = true WHERE run = _run AND attempt = _attempt AND NOT ended;
    IF NOT FOUND THEN
        RAISE 'it is written already' USING ERRCODE = 'XB002';
    END IF;
    DELETE FROM shards WHERE run = _run;
END $$;

-- Gives 'go' with the lease, 'done' for a shard that has ended, 'over' for an attempt that has, or
-- 'wait'. A shard waits while the money left may not finish both it and those under way, so that
-- the cap buys whole rows.
CREATE FUNCTION take(
    _lease TEXT, _worker TEXT, _run TEXT, _attempt TEXT, _first_row INTEGER, _estimate NUMERIC
) RETURNS TEXT LANGUAGE plpgsql AS $$
DECLARE
    latest attempts;
    promised NUMERIC;
BEGIN
    SELECT * INTO latest FROM attempts WHERE run = _run AND attempt = _attempt FOR NO KEY UPDATE;
    IF EXISTS (SELECT FROM leases WHERE id = _lease) THEN
        RETURN 'go';
    ELSIF NOT FOUND OR latest.cancelled OR latest.ended THEN
        RETURN 'over';
    ELSIF (SELECT report IS NOT NULL FROM shards WHERE run = _run AND first_row = _first_row) THEN
        RETURN 'done';
    END IF;
    SELECT sum(greatest(estimate - spent - held, 0)) INTO promised FROM leases WHERE run = _run;
    IF NOT latest.exhausted AND _estimate > 0 AND latest.drawn + promised + _estimate > latest.cap THEN
        RETURN 'wait';
    END IF;
    INSERT INTO leases (id, worker, run, first_row, estimate)
        SELECT _lease, id, _run, _first_row, _estimate FROM workers WHERE id = _worker FOR KEY SHARE
        ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN 'wait';
    END IF;
    UPDATE shards SET tries = tries + 1 WHERE run = _run AND first_row = _first_row;
    RETURN 'go';
END $$;

-- Opens every write of a shard, and counts them.
CREATE FUNCTION fence(_lease TEXT, _number BIGINT) RETURNS VOID LANGUAGE plpgsql AS $$
BEGIN
    -- Whoever follows the firings by id takes this lock alone, to wait for those not committed.
    PERFORM pg_advisory_xact_lock_shared(2, hashtext(run)) FROM leases WHERE id = _lease;
    UPDATE leases SET writes = _number WHERE id = _lease AND writes < _number;
    IF FOUND THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM leases WHERE id = _lease) THEN
        RAISE 'it is written already' USING ERRCODE = 'XB002';
    END IF;
    RAISE 'this worker has lost the shard' USING ERRCODE = 'XB001';
END $$;

-- Takes a shard's totals, so it is safe to repeat, and the reservations that it wants. Each gets
-- true, false where the cap has no room, or null where other reservations may yet make some.
CREATE FUNCTION draw(
    _lease TEXT, _held NUMERIC, _spent NUMERIC, _wanted NUMERIC[],
    OUT verdicts BOOLEAN[], OUT gone_elsewhere NUMERIC
) LANGUAGE plpgsql AS $$
DECLARE
    latest attempts;
    lease leases;
    total NUMERIC;
    gone NUMERIC;
    usd NUMERIC;
BEGIN
    SELECT * INTO latest FROM attempts WHERE run = (SELECT run FROM leases WHERE id = _lease)
        FOR NO KEY UPDATE;
    SELECT * INTO lease FROM leases WHERE id = _lease FOR UPDATE;
    IF NOT FOUND THEN
        RAISE 'this worker has lost the shard' USING ERRCODE = 'XB001';
    END IF;
    total := latest.drawn - lease.held - lease.spent + _held + _spent;
    SELECT total - _held - coalesce(sum(held), 0) INTO gone
        FROM leases WHERE run = latest.run AND id <> _lease;
    verdicts := '{}';
    FOREACH usd IN ARRAY _wanted LOOP
        IF total + usd <= latest.cap THEN
            total := total + usd;
            _held := _held + usd;
            verdicts := verdicts || true;
        ELSE
            verdicts := verdicts || CASE WHEN gone + usd > latest.cap THEN false END;
        END IF;
    END LOOP;
    IF (_held, _spent) <> (lease.held, lease.spent) THEN
        UPDATE leases SET held = _held, spent = _spent WHERE id = _lease;
        UPDATE attempts SET drawn = total WHERE run = latest.run;
    END IF;
    gone_elsewhere := gone - _spent;
END $$;

-- Takes the permits that a worker holds and those that it has used, and grants more if it can.
CREATE FUNCTION pace(
    _name TEXT, _permits INTEGER, _window FLOAT, _holder TEXT,
    _held INTEGER, _sent INTEGER, _wanted INTEGER, _pause FLOAT,
    OUT granted INTEGER, OUT seconds FLOAT
) LANGUAGE plpgsql AS $$
DECLARE
    moment TIMESTAMPTZ;
    second CONSTANT INTERVAL := '1 second';
BEGIN
    SET LOCAL synchronous_commit = off;
    PERFORM pg_advisory_xact_lock(hashtextextended(_name, 0));
    moment := clock_timestamp();
    DELETE FROM turns WHERE name = _name AND (until <= moment OR holder = _holder);
    INSERT INTO turns SELECT _name, '', _sent, moment + _window * second WHERE _sent > 0;
    INSERT INTO turns SELECT _name, '', 1e9, moment + _pause * second WHERE _pause > 0;
    SELECT greatest(0, least(_wanted, _permits - _held - coalesce(sum(permits), 0))),
        least(_window, extract(epoch FROM min(until) - moment))
        INTO granted, seconds FROM turns WHERE name = _name;
    -- Those of a killed worker come back by themselves.
    INSERT INTO turns SELECT _name, _holder, _held + granted, moment + (_window + 10) * second
        WHERE _held + granted > 0;
END $$
