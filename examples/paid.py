import json
import sys

for line in sys.stdin:
    call = json.loads(line)
    state: dict[str, int] = call["state"] or {"paid": 0}
    for record in call["records"]:
        state["paid"] += int(record["fields"].get("amount", 0))
    print(json.dumps({"key": call["key"], "state": state}), flush=True)
