"""Calls a slow API for many orders at once, and for each order in turn.

    ticklane run --topic orders --group billing --fields key=order_id -- python3 charge.py
"""
import asyncio
import json
import sys
from typing import TypedDict


class Event(TypedDict):
    origin: str
    fields: dict[str, str]


async def charge(event: Event) -> int:
    """Stands in for your API, which can know a repeat by its origin."""
    await asyncio.sleep(0.05)
    return int(event["fields"].get("amount", 0))


async def handle(line: bytes) -> None:
    call = json.loads(line)
    state: dict[str, int] = call["state"] or {"charged": 0}
    try:
        for event in call["records"]:
            state["charged"] += await charge(event)
        reply = {"key": call["key"], "state": state}
    except Exception as error:
        reply = {"key": call["key"], "error": repr(error), "retry_after": "5s"}
    print(json.dumps(reply), flush=True)


async def main() -> None:
    calls = asyncio.StreamReader(limit=1 << 30)  # the default refuses a line of 64 KiB
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(calls), sys.stdin)
    async with asyncio.TaskGroup() as tasks:
        async for line in calls:
            # Not awaited: a key has one call at a time, and the replies may come in any order.
            tasks.create_task(handle(line))


asyncio.run(main())
