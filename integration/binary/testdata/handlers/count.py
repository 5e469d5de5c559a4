import json
import sys

for line in sys.stdin:
    call = json.loads(line)
    state = call["state"] or {"ticks": 0}
    for tick in call["records"]:
        state["ticks"] += 1
        state["last"] = tick["price"]
    print(json.dumps({"key": call["key"], "state": state}), flush=True)
