import json
import sys

keyless = sys.argv[1:] == ["keyless"]
for line in sys.stdin:
    call = json.loads(line)
    state = call["state"] or {"ticks": 0}
    for tick in call["records"]:
        state["ticks"] += 1
        state["last"] = tick["price"]
    print(json.dumps({"state": state} if keyless else {"key": call["key"], "state": state}), flush=True)
