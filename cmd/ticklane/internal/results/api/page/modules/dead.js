// The dead letters, and retrying or dropping one.

import { Refusal, request, write } from "./api.js";
import { link } from "./choice.js";
import { dataOf, html, part, render } from "./dom.js";
import { count, moment } from "./format.js";
import { sleep } from "./schedule.js";
import { followList } from "./search.js";

/** @import { DeadLetter } from "./types.js" */

const mostLetters = 20, mostOutcomes = 5;

/** What has become of the letters that were last acted on, by ID. @type {Map<string, { text: string, failed: boolean }>} */
const outcomes = new Map();
/** @type {DeadLetter[]} */
let letters = [];

/**
 * @param {DeadLetter} d
 * @param {number} place which tells apart the rows of one entry in an upgraded topic
 */
function item(d, place) {
  const facts = [d.id, count(d.attempts, "attempt"), ...(d.held ? ["holds up its key"] : [])];
  const name = d.key && document.body.classList.contains("has-states") ? link("key", d.key) : d.symbol || "Unreadable entry";
  return html("li", { "data-key": letters[place - 1]?.id === d.id ? `${d.id} ${place}` : d.id },
    html("p", {}, html("b", {}, html("bdi", {}, name)), " ",
      html("small", {}, html("time", { datetime: d.failed }, moment(d.failed)), ` · ${facts.join(" · ")}`)),
    html("p", { class: "warn" }, d.reason),
    html("code", {}, d.content),
    html("div", { class: "writes" }, html("button", { "data-retry": d.id }, "Retry"), html("button", { "data-drop": d.id }, "Drop")));
}

/**
 * @param {DeadLetter[]} page
 * @param {string} text
 * @param {boolean} more
 */
function show(page, text, more) {
  letters = page;
  const none = text ? `None ${more ? "so far " : ""}has "${text}" in it.` : "There are none.";
  render(part("dead"), ...(page.length ? page.map(item) : [html("li", { class: "dim" }, none)]));
}

/**
 * @param {string} id
 * @param {string} text
 */
function say(id, text, failed = false) {
  outcomes.set(id, { text, failed });
  for (const old of [...outcomes.keys()].slice(0, -mostOutcomes)) outcomes.delete(old);
  render(part("dead-outcome"), ...[...outcomes.values()].map((o) => html("li", { class: o.failed ? "down" : "dim" }, o.text)));
}

/**
 * Returns the letter once it is one again, or nothing once it is gone.
 * @param {DeadLetter} letter
 */
async function awaitRetry({ id, failed }) {
  for (; ; await sleep(500)) {
    try {
      /** @type {{ status: number, body: DeadLetter }} */
      const { status, body } = await request("GET", `dead/${id}`, { since: failed });
      if (status === 200) return body;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.message.startsWith("there is no dead letter")) return undefined;
    }
  }
}

/** The IDs of those that are being retried or dropped. @type {Set<string>} */
const busy = new Set();

/** @param {DeadLetter} letter */
async function retry(letter) {
  const { id, key } = letter;
  const failure = await write("POST", `dead/${id}/retry`);
  say(id, failure || `${id} waits for the group to retry it.`, failure !== "");
  if (failure) return;
  const again = await awaitRetry(letter);
  if (again) say(id, `${id} has failed again: ${again.reason}`, true);
  else say(id, key ? `The retry of ${id} has succeeded.` : `${id} could be read this time, and was passed on.`);
}

/** @param {DeadLetter} letter */
async function drop({ id }) {
  if (!confirm(`Delete the dead letter ${id} for good?`)) return;
  const failure = await write("DELETE", `dead/${id}`);
  say(id, failure || `${id} is dropped.`, failure !== "");
}

export function followDead() {
  const reload = followList({ path: "dead", query: { limit: mostLetters }, field: "dead-search", pages: "dead-pages", items: "dead" }, show);
  part("dead").addEventListener("click", async (event) => {
    const retried = dataOf(event, "retry");
    const letter = letters.find(({ id }) => id === (retried ?? dataOf(event, "drop")));
    // By the second click of two, the next letter may have taken the place of the first.
    if (!letter || busy.has(letter.id) || event.detail > 1) return;
    busy.add(letter.id);
    await (retried ? retry : drop)(letter).finally(() => busy.delete(letter.id));
    reload();
  });
}
