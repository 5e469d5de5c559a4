import os
import signal
import sys

import redis
from billing import bill

client = redis.Redis.from_url(os.environ.get("REDIS_URL", "redis://127.0.0.1:6379"), decode_responses=True)
stopping: list[int] = []
signal.signal(signal.SIGTERM, lambda number, _: stopping.append(number))
while not stopping:
    for _, entries in client.xreadgroup("billing", sys.argv[1], {"orders": ">"}, count=100, block=1000):
        for entry_id, fields in entries:
            bill(fields)
            client.xack("orders", "billing", entry_id)
