// What the user has chosen to see. It lives in the address, so that a link, a reload and the back button keep it.

import { dataOf, endSelection, html, part } from "./dom.js";

/** @typedef {"topic" | "group" | "symbol" | "interval" | "sort" | "key"} Choice */

const changes = new EventTarget();

/** @param {Choice} name */
export const chosen = (name) => new URLSearchParams(location.search).get(name) ?? "";

/**
 * @param {Choice} name
 * @param {string} value
 */
function addressWith(name, value) {
  const query = new URLSearchParams(location.search);
  query.set(name, value);
  return `?${query}`;
}

/** A part with selected text stands still, and would go on showing the old choice. */
function announce() {
  endSelection();
  changes.dispatchEvent(new Event("change"));
}

/**
 * @param {Choice} name
 * @param {string} value
 * @param {"pushState" | "replaceState"} how
 */
export function choose(name, value, how = "pushState") {
  if (value === chosen(name)) return;
  history[how](null, "", addressWith(name, value));
  announce();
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

/** The parts that show the choices which have links. */
const views = { symbol: "chart", key: "key" };

/**
 * @param {keyof typeof views} name
 * @param {string} value
 */
export function link(name, value) {
  return html("a", { href: addressWith(name, value), [`data-open-${name}`]: value, "aria-current": value === chosen(name) }, value);
}

/**
 * Makes a choice, and scrolls to its part unless the top of that is in view.
 * @param {keyof typeof views} name
 * @param {string} value
 */
export function open(name, value) {
  choose(name, value);
  const below = part(views[name]).getBoundingClientRect().top - part("header").offsetHeight;
  if (below < 0 || below > innerHeight / 2) scrollBy(0, below);
}

addEventListener("popstate", announce);

document.addEventListener("click", (event) => {
  for (const name of /** @type {const} */ (["symbol", "key"])) {
    const value = dataOf(event, `open-${name}`);
    if (value === null || event.ctrlKey || event.metaKey || event.shiftKey) continue;
    event.preventDefault();
    open(name, value);
  }
});
