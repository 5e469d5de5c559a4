import { createInterface } from "node:readline";

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  const state = call.state ?? { ticks: 0 };
  for (const tick of call.records) {
    state.ticks++;
    state.last = tick.price;
  }
  console.log(JSON.stringify({ key: call.key, state }));
}
