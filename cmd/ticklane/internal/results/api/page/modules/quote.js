// The whole quote of the chosen symbol.

import { html, part, render } from "./dom.js";
import { dateTime, direction, exact, percent, placesOf, shorten, whole } from "./format.js";

/** @import { Quote } from "./types.js" */

/** A quote's prices all have the same places. @param {Quote} q */
export const pricePlaces = (q) => placesOf([q.last, q.open, q.high, q.low]);

/** @param {Quote} q */
const difference = (q) => (Number(q.change) > 0 ? "+" : "") + exact(q.change, pricePlaces(q));

/** In percent, if there is one, and that does not round it away. @param {Quote} q */
export const changeOf = (q) => (q.change_pct === null || (Number(q.change) && !Number(q.change_pct)) ? difference(q) : percent(q.change_pct));

/**
 * @param {string} symbol
 * @param {Quote | undefined} q
 */
export function showQuote(symbol, q) {
  const name = html("h2", {}, html("bdi", {}, symbol || "No symbol"));
  if (!q) return render(part("quote"), html("div", { class: "headline" }, name, html("span", { class: "dim" }, "There is no quote yet.")));
  /** @param {string | null} decimal */
  const price = (decimal) => (decimal === null ? "–" : exact(decimal, pricePlaces(q)));
  const facts = {
    "Open": price(q.open), "High": price(q.high), "Low": price(q.low), "Prev. close": price(q.prev_close),
    "VWAP": price(q.vwap && shorten(q.vwap, pricePlaces(q) + 2)), "Volume": exact(q.volume),
    "Ticks": whole(q.ticks), "Upticks": whole(q.upticks), "Downticks": whole(q.downticks), "Out of order": whole(q.out_of_order), "Late": whole(q.late),
  };
  render(part("quote"),
    html("div", { class: "headline" }, name, html("strong", {}, price(q.last)),
      html("span", { class: direction(q.change) }, changeOf(q) === difference(q) ? difference(q) : `${difference(q)} (${changeOf(q)})`),
      html("time", { datetime: q.time }, dateTime(q.time))),
    html("dl", {}, ...Object.entries(facts).map(([fact, value]) => html("div", {}, html("dt", {}, fact), html("dd", {}, value)))));
}
