// The members, and the map of the shards that they own.

import { dataOf, html, part, render } from "./dom.js";
import { brief, count, whole } from "./format.js";

/** @import { Member, Shard, Status } from "./types.js" */

/** page.css has so many hues, and so many steps of load above none. */
const hueCount = 8, loadSteps = 3;
/** A shard's tile has room for figures up to mostLarge shards, and is at its smallest beyond mostMedium. */
const mostLarge = 32, mostMedium = 256;
const mostNotes = 3;

/** A member keeps its hue for as long as it stays. @type {Map<string, number>} */
const hues = new Map();
/** @type {Shard[]} */
let shards = [];
/** The shard under the pointer. @type {string | null} */
let pointed = null;

/** @param {string[]} names */
function assignHues(names) {
  for (const name of hues.keys()) if (!names.includes(name)) hues.delete(name);
  for (const name of names.filter((name) => !hues.has(name))) {
    const taken = new Set(hues.values());
    hues.set(name, [...Array(hueCount).keys()].find((hue) => !taken.has(hue)) ?? hues.size % hueCount);
  }
}

/** @param {string} owner */
const hueOf = (owner) => hues.get(owner) ?? "none";

/**
 * @param {string} name
 * @param {string} detail
 */
const legend = (name, detail) => html("li", { "data-hue": hueOf(name) }, html("b", {}, name || "No owner"), " ", html("small", {}, detail));

/** @param {Member} m */
const consumer = (m) => legend(m.name, `${m.live ? "" : "gone, "}${whole(m.handled)} handled, ${whole(m.pending)} pending`);

/** @param {string} name */
const owner = (name) => legend(name, count(shards.filter((s) => s.owner === name).length, "shard"));

/**
 * @param {Shard} s
 * @param {number} busiest the highest rate
 */
function tile(s, busiest) {
  const figures = shards.length > mostLarge ? [] :
    [html("b", {}, `${s.shard}`), html("small", {}, `${brief(Math.round(s.rate))}/s`), html("small", {}, `lag ${brief(s.lag)}`)];
  return html("div", {
    "data-shard": s.shard, "data-hue": hueOf(s.owner), "data-load": Math.ceil(loadSteps * (s.rate / (busiest || 1))),
    class: s.lag_seconds > 1 || s.held ? "behind" : "",
  }, ...figures);
}

/** @param {Shard} s */
function describe(s) {
  const keys = (s.hot_keys ?? []).map(({ key, share }) => `${key} ${Math.round(100 * share)} %`);
  const facts = [s.owner, `${whole(s.rate)} a second`, `lag ${whole(s.lag)}`, s.note, ...keys];
  return html("li", {}, `Shard ${s.shard}: ${facts.filter(Boolean).join(" · ")}`);
}

/** Describes the shard under the pointer, or else those that are furthest behind. */
function showNotes() {
  const noted = pointed === null
    ? shards.filter((s) => s.note).sort((a, b) => b.lag_seconds - a.lag_seconds).slice(0, mostNotes).sort((a, b) => a.shard - b.shard)
    : shards.filter((s) => s.shard === Number(pointed));
  const hint = shards.length ? [html("li", {}, "A brighter shard is busier, and an underlined one is behind. Point at one for its figures.")] : [];
  render(part("notes"), ...(noted.length ? noted.map(describe) : hint));
}

/** @param {Status} status */
export function showFleet(status) {
  const { members, reshard, skew } = status;
  shards = status.shards;
  const names = [...new Set([...members.map((m) => m.name), ...shards.map((s) => s.owner)])];
  assignHues(names.filter(Boolean));
  render(part("fleet-title"), shards.length ? "Shards" : "Consumers");
  render(part("skew"), reshard ? `Resharding from ${reshard.from} to ${reshard.to}: ${reshard.copied} finished`
    : skew ? `The busiest has ${skew.toFixed(1)} times the mean load` : "");
  render(part("members"), ...(shards.length ? names.map(owner) : members.map(consumer)));
  const busiest = Math.max(...shards.map((s) => s.rate));
  part("shards").dataset.size = shards.length <= mostLarge ? "large" : shards.length <= mostMedium ? "medium" : "small";
  render(part("shards"), ...shards.map((s) => tile(s, busiest)));
  showNotes();
}

part("shards").addEventListener("mouseover", (event) => {
  pointed = dataOf(event, "shard") ?? pointed;
  showNotes();
});
part("shards").addEventListener("mouseleave", () => {
  pointed = null;
  showNotes();
});
