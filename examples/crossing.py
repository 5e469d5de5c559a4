"""Emits a signal when a symbol's average of 5 prices crosses its average of 20.

    ticklane run --group signals -- python3 crossing.py
"""
import json
import sys
from decimal import Decimal
from typing import TypedDict

FAST, SLOW = 5, 20


class State(TypedDict):
    prices: list[str]  # the last SLOW
    side: str | None  # where the fast average was when the two last differed


for line in sys.stdin:
    call = json.loads(line)
    state: State = call["state"] or State(prices=[], side=None)
    prices = [Decimal(price) for price in state["prices"]]
    signals = []
    for tick in call["records"]:
        prices = [*prices[1 - SLOW :], Decimal(tick["price"])]
        lead = sum(prices[-FAST:]) * SLOW - sum(prices) * FAST
        if len(prices) < SLOW or lead == 0:
            continue
        side = "above" if lead > 0 else "below"
        if state["side"] not in (None, side):
            signal = {"crossed": side, "price": tick["price"], "time": tick["time"]}
            signals.append({"output": "crossings", "value": signal})
        state["side"] = side
    state["prices"] = [str(price) for price in prices]
    print(json.dumps({"key": call["key"], "state": state, "emit": signals}), flush=True)
