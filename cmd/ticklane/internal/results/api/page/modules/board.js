// The table of quotes. A request says which symbols it lists, and events keep their quotes and the chosen one's fresh.

import { get } from "./api.js";
import { refreshCandles } from "./candles.js";
import { choose, chosen, onChoice, symbolLink } from "./choice.js";
import { control, emptyRow, html, part, render } from "./dom.js";
import { Subscription } from "./events.js";
import { direction, exact, whole } from "./format.js";
import { changeOf, pricePlaces, showQuote } from "./quote.js";
import { paced, poll } from "./schedule.js";

/** @import { Quote } from "./types.js" */

/** The table has mostRows. Its symbols must fit an address, at mostBytes. */
const mostRows = 30, mostBytes = 6000;

const search = control("search", HTMLInputElement);
const table = part("quotes");

/** The symbols in the table, and the search that found them. */
let listed = { text: "", symbols: /** @type {string[]} */ ([]) };
/** @type {Map<string, Quote>} */
const quotes = new Map();

/** @param {Quote} q */
function row(q) {
  const link = symbolLink(q.symbol);
  link.ariaCurrent = String(q.symbol === chosen("symbol"));
  return html("tr", { "data-key": q.symbol, "data-symbol": q.symbol },
    html("td", {}, link), html("td", { class: "n" }, exact(q.last, pricePlaces(q))),
    html("td", { class: `n ${direction(q.change)}` }, changeOf(q)), html("td", { class: "n wide dim" }, whole(q.ticks)));
}

const show = paced(100, () => {
  const rows = listed.symbols.flatMap((symbol) => quotes.get(symbol) ?? []).map(row);
  render(table, ...(rows.length ? rows : [emptyRow(listed.text ? `No symbol has "${listed.text}" in it.` : "There are no ticks yet.")]));
  showQuote(chosen("symbol"), quotes.get(chosen("symbol")));
});

const subscription = new Subscription({
  quote(quote) {
    quotes.set(quote.symbol, quote);
    if (quote.symbol === chosen("symbol")) refreshCandles(quote.time);
    show();
  },
  candle(candle) {
    if (candle.symbol === chosen("symbol")) refreshCandles(candle.start);
  },
});

function subscribe() {
  const symbols = [chosen("symbol"), ...listed.symbols].filter(Boolean);
  for (const symbol of quotes.keys()) if (!symbols.includes(symbol)) quotes.delete(symbol);
  while (symbols.length > 1 && encodeURIComponent(symbols.join()).length > mostBytes) symbols.pop();
  if (symbols.length) subscription.follow("quotes,candles", symbols);
  show();
}

/**
 * Symbols that begin with the text come first, so that a whole symbol is always found.
 * @param {string} text
 * @returns {Promise<Quote[]>}
 */
async function find(text) {
  /** @type {(query: Record<string, string>) => Promise<Quote[]>} */
  const ask = (query) => get("quotes", { ...query, limit: mostRows });
  const found = await Promise.all([text ? ask({ prefix: text }) : [], ask({ contains: text, sort: chosen("sort") })]);
  return [...new Map(found.flat().map((quote) => [quote.symbol, quote])).values()].slice(0, mostRows);
}

async function list() {
  const text = search.value.trim();
  const found = await find(text);
  if (text !== search.value.trim()) return;
  for (const quote of found) if (quote.ticks >= (quotes.get(quote.symbol)?.ticks ?? 0)) quotes.set(quote.symbol, quote);
  listed = { text, symbols: found.map((quote) => quote.symbol) };
  if (!chosen("symbol") && found.length) choose("symbol", found[0].symbol, "replaceState");
  subscribe();
}

const chooseFirst = paced(0, async () => {
  await list();
  if (listed.symbols.length) choose("symbol", listed.symbols[0]);
});

/** The slash goes to the search, where Enter takes the first match, and the arrows go through the table. @param {KeyboardEvent} event */
function onKey(event) {
  const stops = [search, ...table.querySelectorAll("a")];
  const at = stops.findIndex((stop) => stop === event.target);
  if (event.key === "/" && !(event.target instanceof HTMLInputElement)) search.select(), search.focus();
  else if (event.key === "Enter" && at === 0) chooseFirst();
  else if (event.key === "ArrowDown" && at >= 0) stops[at + 1]?.focus();
  else if (event.key === "ArrowUp" && at >= 0) stops[at - 1]?.focus();
  else return;
  event.preventDefault();
}

/** No event says that a quote is gone, as it is when its group has been deleted. */
async function checkChosen() {
  const symbol = chosen("symbol"), known = quotes.get(symbol);
  if (!known) return;
  /** @type {Quote[]} */
  const stored = await get("quotes", { symbol });
  if (stored.length || quotes.get(symbol) !== known) return;
  quotes.delete(symbol);
  show();
}

export function followBoard() {
  // The rows keep their places while the keyboard is among them.
  const relist = poll(3000, async () => {
    if (!table.querySelector(":focus-visible")) await list();
  });
  poll(3000, checkChosen);
  search.addEventListener("input", relist);
  document.addEventListener("keydown", onKey);
  onChoice("sort", relist);
  onChoice("symbol", subscribe);
}
