"""Adds each order's amounts up in PostgreSQL, exactly once, with one statement for many calls.

    PGHOST=... ticklane run --topic orders --group ledger --fields key=order_id -- python3 ledger.py

    CREATE TABLE events (origin text PRIMARY KEY, number bigserial, order_id text, amount bigint);
    CREATE TABLE totals (order_id text PRIMARY KEY, total bigint);
"""
import json
import sys

import psycopg

# A record that comes again after a crash has the same origin, so only a fresh one adds to its total.
WRITE = """
    WITH fresh AS (
        INSERT INTO events (origin, order_id, amount) SELECT * FROM unnest(%s::text[], %s::text[], %s::bigint[])
        ON CONFLICT DO NOTHING RETURNING order_id, amount)
    INSERT INTO totals SELECT order_id, sum(amount) FROM fresh GROUP BY order_id ORDER BY order_id
    ON CONFLICT (order_id) DO UPDATE SET total = totals.total + excluded.total
"""

# If the database fails, so does this program. It is started again, and the records wait.
database = psycopg.connect(autocommit=True)
keys: list[str] = []
rows: list[tuple[str, str, int]] = []
for line in sys.stdin:
    call = json.loads(line)
    keys.append(call["key"])
    rows += [(r["origin"], call["key"], int(r["fields"].get("amount", 0))) for r in call["records"]]
    if not call.get("more"):
        database.execute(WRITE, [list(column) for column in zip(*rows)])
        print("\n".join(json.dumps({"key": key}) for key in keys), flush=True)
        keys, rows = [], []
