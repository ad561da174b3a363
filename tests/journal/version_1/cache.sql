PRAGMA journal_mode = WAL;
BEGIN;
PRAGMA user_version = 1;
CREATE TABLE replies (
        key TEXT UNIQUE NOT NULL, stored REAL NOT NULL, expires REAL NOT NULL, reply BLOB NOT NULL
    );
INSERT INTO replies VALUES ('0bd87da9557c72162c9df8ea:0:cb1e6d49885aacc6302f9c5b1f54307c', 1799076940.226024, 1799077840.226024, CAST('{"status":200,"headers":{"content-type":"application/json"},"url":"","usd":"0.007","data":{"requestId":"r","results":[{"id":"https://oat.example/0","url":"https://oat.example/0","title":"oat 0"},{"id":"https://oat.example/1","url":"https://oat.example/1","title":"oat 1"}],"costDollars":{"total":0.007}}}' AS BLOB));
COMMIT;
