"""The logic of count.py as the only consumer of a Redis group: loop.py URL STREAM GROUP

It reads 1,000 entries at once, keeps the states in memory, and commits those that
have changed with the acknowledgements, in the same round trip as the next read.
"""
import json
import sys

import redis

url, stream, group = sys.argv[1:]
client = redis.Redis.from_url(url)
client.xgroup_create(stream, group, "0")
for command in ("XREADGROUP", "HSET", "XACK"):
    client.set_response_callback(command, lambda reply, **_: reply)  # such as no dict for each entry
states = {}
pipe = client.pipeline(transaction=False)
while True:
    read = pipe.xreadgroup(group, "one", {stream: ">"}, count=1000).execute()[-1]
    if not read:
        break
    changed, ids = {}, []
    for entry_id, fields in read[0][1]:
        symbol = fields[1]
        state = changed[symbol] = states.get(symbol) or states.setdefault(symbol, {"ticks": 0})
        state["ticks"] += 1
        state["last"] = fields[3].decode()
        ids.append(entry_id)
    pipe.execute_command("MULTI")
    pipe.hset(group, mapping={symbol: json.dumps(state) for symbol, state in changed.items()})
    pipe.xack(stream, group, *ids)
    pipe.execute_command("EXEC")
