// The dead letters that failed last, and retrying or dropping one.

import { get, write } from "./api.js";
import { dataOf, html, part, render } from "./dom.js";
import { count, moment } from "./format.js";
import { poll } from "./schedule.js";

/** @import { DeadLetter } from "./types.js" */

const mostLetters = 50;

/** @param {DeadLetter} d */
function item(d) {
  const facts = [d.id, count(d.attempts, "attempt"), ...(d.held ? ["holds up its key"] : [])];
  return html("li", { "data-key": d.id },
    html("p", {}, html("b", {}, html("bdi", {}, d.symbol || "No symbol")), " ",
      html("small", {}, html("time", { datetime: d.failed }, moment(d.failed)), ` · ${facts.join(" · ")}`)),
    html("p", { class: "warn" }, d.reason),
    html("div", { class: "writes" }, html("button", { "data-retry": d.id }, "Retry"), html("button", { "data-drop": d.id }, "Drop")));
}

async function load() {
  /** @type {DeadLetter[]} */
  const letters = await get("dead", { latest: mostLetters });
  render(part("dead-count"), letters.length < mostLetters ? "The latest first" : `The latest ${mostLetters}`);
  render(part("dead"), ...(letters.length ? letters.map(item) : [html("li", { class: "dim" }, "There are none.")]));
}

export function followDead() {
  const reload = poll(3000, load), outcome = part("dead-outcome");
  part("dead").addEventListener("click", (event) => {
    const retry = dataOf(event, "retry"), drop = dataOf(event, "drop");
    if (retry !== null) write(outcome, `A member will retry ${retry}.`, "POST", ["dead", retry, "retry"]).then(reload);
    if (drop !== null && confirm(`Delete the dead letter ${drop} for good?`)) write(outcome, `A member will drop ${drop}.`, "DELETE", ["dead", drop]).then(reload);
  });
}
