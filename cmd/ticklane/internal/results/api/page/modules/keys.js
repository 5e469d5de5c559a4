// The keys that have a state.

import { link, onChoice, open } from "./choice.js";
import { control, emptyRow, html, part, render } from "./dom.js";
import { followList } from "./search.js";

/** @import { State } from "./types.js" */

const mostKeys = 20;

/** A key that is no text cannot be put in an address. @param {State} s */
function row({ key, key_base64, content }) {
  const name = key ? link("key", key) : html("span", { class: "dim" }, key_base64 ? `base64:${key_base64}` : "The empty key");
  return html("tr", { "data-key": key ?? key_base64 ?? "" }, html("td", {}, name), html("td", {}, html("code", {}, content)));
}

/**
 * @param {State[]} states
 * @param {string} text
 * @param {boolean} more
 */
function show(states, text, more) {
  const none = text ? `No key with a state ${more ? "so far " : ""}has "${text}" in it. Open shows a key that has none too.` : "No key has a state.";
  render(part("states"), ...(states.length ? states.map(row) : [emptyRow(none)]));
}

export function followKeys() {
  const search = control("key-search", HTMLInputElement);
  onChoice("key", followList({ path: "states", query: { limit: mostKeys, brief: true }, field: "key-search", pages: "key-pages", items: "states" }, show));
  part("key-form").addEventListener("submit", (event) => {
    event.preventDefault();
    if (search.value.trim()) open("key", search.value.trim());
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement || !document.body.classList.contains("no-market")) return;
    event.preventDefault();
    search.focus();
  });
}
