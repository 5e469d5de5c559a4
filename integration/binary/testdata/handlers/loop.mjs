// The logic of count.mjs as the only consumer of a Redis group: loop.mjs URL STREAM GROUP
// It reads 1,000 entries at once and one read ahead, keeps the states in memory, and commits
// those that have changed with the acknowledgements, without waiting for that.
import { createRequire } from "node:module";

const Redis = createRequire(`${process.cwd()}/`)("ioredis");
const [url, stream, group] = process.argv.slice(2);
const client = new Redis(url, { protocol: 2 });
await client.xgroup("CREATE", stream, group, "0");
const read = () => client.xreadgroup("GROUP", group, "one", "COUNT", 1000, "STREAMS", stream, ">");

const states = new Map();
for (let next = read(), reply; (reply = await next); ) {
  next = read();
  const changed = new Map();
  const ids = [];
  for (const [id, [, symbol, , price]] of reply[0][1]) {
    let state = states.get(symbol);
    if (!state) states.set(symbol, (state = { ticks: 0 }));
    state.ticks++;
    state.last = price;
    changed.set(symbol, state);
    ids.push(id);
  }
  const fields = [];
  for (const [symbol, state] of changed) fields.push(symbol, JSON.stringify(state));
  client.multi().hset(group, fields).xack(stream, group, ids).exec();
}
await client.quit();
