// The chosen symbol's alert rules: their list, their lines on the chart, and adding and removing one.

import { get, pathOf, write } from "./api.js";
import { drawLevels } from "./chart.js";
import { chosen, onChoice } from "./choice.js";
import { control, dataOf, html, part, render } from "./dom.js";
import { condition } from "./format.js";
import { poll } from "./schedule.js";

/** @import { Rule } from "./types.js" */

const mostRules = 50;
const when = control("when", HTMLSelectElement), level = control("level", HTMLInputElement);
const outcome = part("rule-outcome");

/** @type {{ rules: Rule[], next?: string }} */
let page = { rules: [] };
/** The ID of the rule that the chart keeps in view, however far it is from the price. @type {string | null} */
let pinned = null;

/** @param {Rule} rule */
function item({ id, when, price, percent, owner }) {
  const text = condition(when, price ?? percent ?? "");
  return html("li", { "data-key": id },
    html("button", { "data-pin": id, "aria-pressed": id === pinned, title: `Rule ${id}${owner ? ` of ${owner}` : ""}. Press to keep it in view.` }, text),
    html("button", { "data-remove": id, class: "writes", "aria-label": `Remove the rule ${text}`, title: "Remove" }, "×"));
}

function show() {
  const { rules, next } = page;
  const note = next ? `These are the first ${mostRules}.` : rules.length ? "" : "This symbol has no alert rules.";
  render(part("rules"), ...rules.map(item), ...(note ? [html("li", { class: "dim" }, note)] : []));
  drawLevels(rules.flatMap(({ price, when }) => (price ? { price, title: when } : [])), rules.find(({ id }) => id === pinned)?.price ?? undefined);
}

async function load() {
  const symbol = chosen("symbol");
  /** @type {typeof page} */
  const answer = symbol ? await get(pathOf("alerts", symbol), { limit: mostRules }) : { rules: [] };
  if (symbol !== chosen("symbol")) return;
  page = answer;
  show();
}

async function add() {
  const amount = level.value.trim();
  const rule = { when: when.value, [when.value === "moves" ? "percent" : "price"]: amount };
  const id = `page-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  const done = "The rule is stored. It is listed from when a member takes it in until it is used up.";
  if (await write(outcome, done, "PUT", ["alerts", chosen("symbol"), id], rule)) [pinned, level.value] = [id, ""];
}

export function followRules() {
  const reload = poll(2000, load);
  onChoice("symbol", () => {
    [page, pinned, outcome.textContent] = [{ rules: [] }, null, ""];
    drawLevels([], undefined);
    render(part("rules"));
    reload();
  });
  when.addEventListener("change", () => (level.placeholder = when.value === "moves" ? "Percent" : "Price"));
  part("rule").addEventListener("submit", (event) => {
    event.preventDefault();
    add().then(reload);
  });
  part("rules").addEventListener("click", (event) => {
    const pin = dataOf(event, "pin"), remove = dataOf(event, "remove");
    if (remove !== null) write(outcome, "The removal is stored.", "DELETE", ["alerts", chosen("symbol"), remove]).then(reload);
    if (pin !== null) pinned = pin === pinned ? null : pin;
    show();
  });
}
