import os
import time

import redis

client = redis.Redis.from_url(os.environ.get("TICKLANE_REDIS", "redis://127.0.0.1:6379"))
now: int = time.time_ns()
trades: list[tuple[str, str, int]] = [("BBCA", "9875", 100), ("TLKM", "2500", 300), ("BBCA", "9900", 200)]
rows = [f"{now},{symbol},{price},{size}" for symbol, price, size in trades]
client.xadd("market-updates", {"ticks": "\n".join(["time,symbol,price,size", *rows]), "event_id": "python-1"})
