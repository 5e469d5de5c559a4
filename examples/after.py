import json
import sys

from billing import bill

for line in sys.stdin:
    call = json.loads(line)
    for record in call["records"]:
        bill(record["fields"])
    print(json.dumps({"key": call["key"]}), flush=True)
