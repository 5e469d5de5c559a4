import json
import sys

for line in sys.stdin:
    call = json.loads(line)
    state: dict[str, int] = call["state"] or {"ticks": 0}
    state["ticks"] += len(call["records"])
    print(json.dumps({"key": call["key"], "state": state}), flush=True)
