// What the user has chosen to see. It lives in the address, so that a link, a reload and the back button keep it.

import { control, dataOf, html } from "./dom.js";

/** @typedef {keyof typeof defaults} Choice */

const defaults = { symbol: "", interval: "1m", sort: "ticks" };
const changes = new EventTarget();

/** @param {Choice} name */
export const chosen = (name) => new URLSearchParams(location.search).get(name) || defaults[name];

/**
 * @param {Choice} name
 * @param {string} value
 */
function addressWith(name, value) {
  const query = new URLSearchParams(location.search);
  query.set(name, value);
  return `?${query}`;
}

/**
 * @param {Choice} name
 * @param {string} value
 * @param {"pushState" | "replaceState"} how
 */
export function choose(name, value, how = "pushState") {
  if (value === chosen(name)) return;
  history[how](null, "", addressWith(name, value));
  changes.dispatchEvent(new Event("change"));
}

/**
 * @param {Choice} name
 * @param {() => void} changed
 */
export function onChoice(name, changed) {
  let value = chosen(name);
  changes.addEventListener("change", () => {
    if (value === chosen(name)) return;
    value = chosen(name);
    changed();
  });
}

/** @param {string} symbol */
export const symbolLink = (symbol) => html("a", { href: addressWith("symbol", symbol), "data-symbol": symbol }, symbol);

addEventListener("popstate", () => changes.dispatchEvent(new Event("change")));

document.addEventListener("click", (event) => {
  const symbol = dataOf(event, "symbol");
  if (symbol === null || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  choose("symbol", symbol);
});

for (const name of /** @type {const} */ (["interval", "sort"])) {
  const select = control(name, HTMLSelectElement);
  const show = () => {
    const offered = [...select.options].some((option) => option.value === chosen(name));
    if (!offered && name === "interval") select.add(new Option(chosen(name))); // a group may store any, such as 5s
    else if (!offered) choose(name, defaults[name], "replaceState");
    select.value = chosen(name);
  };
  show();
  onChoice(name, show);
  select.addEventListener("change", () => choose(name, select.value));
}
