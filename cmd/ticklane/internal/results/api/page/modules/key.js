// All that the group has of the chosen key.

import { get } from "./api.js";
import { chosen, onChoice } from "./choice.js";
import { html, part, render } from "./dom.js";
import { count, moment } from "./format.js";
import { poll } from "./schedule.js";

/** @import { KeyRecord, KeyView } from "./types.js" */

const mostRecords = 10;

/** @type {KeyView | undefined} */
let view;

/**
 * @param {string} title
 * @param {{ name: string, time: string, content: string, note?: string }[]} rows
 */
function section(title, rows) {
  if (!rows.length) return [];
  const items = rows.map(({ name, time, content, note }) => html("li", { "data-key": name },
    html("small", {}, html("time", { datetime: time }, moment(time)), ` · ${name}`), html("code", {}, content), html("p", { class: "warn" }, note ?? "")));
  return [html("div", { "data-key": title.replace(/[\d,]+ |s$/g, "") }, html("h3", {}, title), html("ul", {}, ...items))];
}

/** @param {KeyRecord} record */
const named = (record) => ({ ...record, name: record.id });

/** @param {KeyView} v */
function describe(v) {
  const place = v.shard < 0 ? "In a competing group, no member owns a key." : `Shard ${v.shard}, owned by ${v.owner ?? "no member"}.`;
  const expiry = v.expires ? ` Its state expires at ${moment(v.expires)}, unless a record comes.` : "";
  return [
    html("p", { class: "dim" }, place + expiry),
    html("h3", {}, v.state?.version ? `State, in version ${v.state.version}` : "State"),
    v.state ? html("code", { id: "state" }, v.state.content) : html("p", { class: "dim" }, "It has none."),
    ...section("Timers", v.timers.map((timer) => ({ ...timer, time: timer.at }))),
    ...section(count(v.waiting_count, "waiting record"), v.waiting.map(named)),
    ...section(count(v.dead_count, "dead letter"), v.dead.map((d) => ({ name: d.id, time: d.failed, content: d.content, note: d.reason }))),
    ...section(v.partial ? "Last records, as far as they were looked for" : "Last records", v.records.map(named).reverse()),
  ];
}

function show() {
  const key = chosen("key");
  const hint = html("p", { class: "dim" }, key ? "Reading…" : "Choose a key to see its state, timers, waiting records and last records.");
  render(part("key-view"), html("h2", {}, html("bdi", {}, key || "No key")), ...(view ? describe(view) : [hint]));
}

/** Asks only for the records that may have changed, since a quiet key's are far back in its shard. */
async function load() {
  const key = chosen("key"), before = view?.settled ? view : undefined;
  if (!key) return;
  /** @type {KeyView} */
  const now = await get("inspect", { key, since: before?.settled ?? "" });
  if (key !== chosen("key")) return;
  const kept = (before?.records ?? []).filter((old) => !now.records.some(({ id }) => id === old.id));
  view = { ...now, records: [...kept, ...now.records].slice(-mostRecords) };
  view.partial = view.records.length < mostRecords && (now.partial || before?.partial);
  show();
}

export function followKey() {
  const reload = poll(1000, load);
  show();
  onChoice("key", () => {
    view = undefined;
    show();
    reload();
  });
}
