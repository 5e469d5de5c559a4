// Calls a slow API for many orders at once, and for each order in turn.
//   ticklane run --topic orders --group billing --fields key=order_id -- node charge.mjs
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {{ origin: string, fields: Record<string, string> }} Event */
/** @typedef {{ key: string, state: { charged: number } | null, records: Event[] }} Call */

/** Stands in for your API, which can know a repeat by its origin. @param {Event} event */
async function charge(event) {
  await sleep(50);
  return Number(event.fields.amount ?? 0);
}

/** @param {Call} call */
async function handle({ key, state, records }) {
  let charged = state?.charged ?? 0;
  try {
    for (const event of records) charged += await charge(event);
  } catch (error) {
    return { key, error: String(error), retry_after: "5s" };
  }
  return { key, state: { charged } };
}

for await (const line of createInterface({ input: process.stdin })) {
  // Not awaited: a key has one call at a time, and the replies may come in any order.
  handle(JSON.parse(line)).then((reply) => console.log(JSON.stringify(reply)));
}
