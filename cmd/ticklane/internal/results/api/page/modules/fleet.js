// The members, and the map of the shards that they own.

import { dataOf, html, part, render } from "./dom.js";
import { brief, count, whole } from "./format.js";

/** @import { Member, Shard, Status } from "./types.js" */

/** page.css has so many steps of load above none. */
const loadSteps = 3;
/** A shard's tile has room for figures up to mostLarge shards, and is at its smallest beyond mostMedium. */
const mostLarge = 32, mostMedium = 256;
const mostNotes = 3;

/** A member keeps its hue for as long as it stays. @type {Map<string, number>} */
const hues = new Map();
/** @type {Shard[]} */
let shards = [];
/** The shard that the pointer or the keyboard is on. @type {number | undefined} */
let pointed;
/** page.css has the first eight. */
let hueCount = 8;

/** Each is a golden angle from the one before, and so far from all that are near it in number. */
function addHue() {
  const sheet = document.styleSheets[0], lightness = [0.7, 0.86, 0.6][hueCount % 3];
  sheet.insertRule(`[data-hue="${hueCount}"] { --hue: oklch(${lightness} 0.15 ${(hueCount * 137.5) % 360}); }`, sheet.cssRules.length);
  return hueCount++;
}

/** @param {string[]} names */
function assignHues(names) {
  for (const name of hues.keys()) if (!names.includes(name)) hues.delete(name);
  for (const name of names.filter((name) => !hues.has(name))) {
    const taken = new Set(hues.values());
    hues.set(name, [...Array(hueCount).keys()].find((hue) => !taken.has(hue)) ?? addHue());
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
    id: `shard-${s.shard}`, role: "option", "aria-selected": s.shard === pointed, "aria-label": s.shard === pointed ? describe(s) : `Shard ${s.shard}`,
    class: `${s.lag_seconds > 1 || s.held ? "behind" : ""} ${pointed !== undefined && s.owner !== shards[pointed]?.owner ? "aside" : ""}`,
  }, ...figures);
}

/** @param {Shard} s */
function describe(s) {
  const keys = (s.hot_keys ?? []).map(({ key, share }) => `${key} ${Math.round(100 * share)} %`);
  const facts = [s.owner, `${whole(s.rate)} a second`, `lag ${whole(s.lag)}`, s.note, ...keys];
  return `Shard ${s.shard}: ${facts.filter(Boolean).join(" · ")}`;
}

/** Describes the shard that is pointed at, or else those that are furthest behind. */
function showShards() {
  const busiest = Math.max(...shards.map((s) => s.rate));
  render(part("shards"), ...shards.map((s) => tile(s, busiest)));
  part("shards").setAttribute("aria-activedescendant", pointed === undefined ? "" : `shard-${pointed}`);
  const noted = pointed === undefined
    ? shards.filter((s) => s.note).sort((a, b) => b.lag_seconds - a.lag_seconds).slice(0, mostNotes).sort((a, b) => a.shard - b.shard)
    : shards.filter((s) => s.shard === pointed);
  const hint = shards.length ? ["A brighter shard is busier, and an underlined one is behind. Point at one, or use the arrow keys, for its figures."] : [];
  render(part("notes"), ...(noted.length ? noted.map(describe) : hint).map((text) => html("li", {}, text)));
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
  part("shards").dataset.size = shards.length <= mostLarge ? "large" : shards.length <= mostMedium ? "medium" : "small";
  showShards();
}

/** @param {number | undefined} shard */
function pointAt(shard) {
  if (shard === pointed) return;
  pointed = shard;
  showShards();
}

const map = part("shards");
map.addEventListener("mouseover", (event) => pointAt(Number(dataOf(event, "shard") ?? pointed ?? 0)));
map.addEventListener("focus", () => pointAt(pointed ?? 0));
for (const leaving of ["mouseleave", "blur"]) map.addEventListener(leaving, () => pointAt(undefined));
map.addEventListener("keydown", (event) => {
  const columns = getComputedStyle(map).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -Infinity, End: Infinity }[event.key];
  if (!step) return;
  event.preventDefault();
  pointAt(Math.max(0, Math.min(shards.length - 1, (pointed ?? 0) + step)));
});
