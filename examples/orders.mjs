// Cancels an order that is not paid within 30 seconds, or as many as the argument says.
//   ticklane run --topic orders --group expiry -- node orders.mjs
//   redis-cli XADD orders '*' key order-7 value placed
import { createInterface } from "node:readline";

/** @typedef {{ time: string, value?: string, timer?: string }} Event */
/** @typedef {{ key: string, state: { due: number } | null, records: Event[] }} Call */

const limit = 1000 * Number(process.argv[2] ?? 30);

/** An order has a state only while it is open. @param {Call} call */
function handle({ key, state, records }) {
  const emit = [];
  for (const { time, value, timer } of records) {
    // A late payment can be in the same call as its order, if the limit is under a second.
    if (state && (timer || Date.parse(time) >= state.due)) {
      emit.push({ output: "outcomes", value: "cancelled" });
      state = null;
    }
    if (value === "placed") {
      state ??= { due: Date.parse(time) + limit };
    } else if (value === "paid") {
      emit.push({ output: "outcomes", value: state ? "confirmed" : "refunded" });
      state = null;
    } else if (!timer) {
      return { key, error: `an order cannot be ${value}`, permanent: true };
    }
  }
  const timer = state ? { name: "unpaid", at: new Date(state.due) } : { name: "unpaid", cancel: true };
  return { key, state, emit, timers: [timer] };
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(handle(JSON.parse(line))));
}
