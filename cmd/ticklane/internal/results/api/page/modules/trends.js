// The charts of the group's rates and lag, since the page was opened.

import { AreaSeries } from "../lib/lightweight-charts.standalone.production.mjs";
import { brief, moment } from "./format.js";
import { colour, plot } from "./plot.js";

/** @import { AutoscaleInfoProvider, IChartApi, Time, UTCTimestamp } from "../lib/lightweight-charts.standalone.production.mjs" */
/** @import { Status } from "./types.js" */

/** The charts have room for fewest samples, and keep most. A rate is measured over `span` of them. */
const fewest = 30, most = 120, span = 5;
/** Samples that are more seconds apart are not joined. */
const longestStep = 7;

/** One without figures stands for a second of which nothing is known. @type {{ at: number, total?: number, arrived?: number, handled?: number, lag?: number }[]} */
const samples = [];

/** @param {string} id */
function trend(id) {
  const chart = plot(id);
  /** @param {Time} time */
  const spell = (time) => moment(1000 * Number(time));
  chart.applyOptions({
    handleScroll: false, handleScale: false,
    rightPriceScale: { minimumWidth: 52, scaleMargins: { top: 0.12, bottom: 0.1 } },
    timeScale: { tickMarkFormatter: spell, visible: id === "lag" },
    localization: { timeFormatter: spell },
  });
  return chart;
}

/** @type {AutoscaleInfoProvider} */
const fromZero = (original) => ({ priceRange: { minValue: 0, maxValue: Math.max(10, original()?.priceRange?.maxValue ?? 0) } });

/**
 * @param {IChartApi} chart
 * @param {"arrived" | "handled" | "lag"} field
 * @param {string} hue
 */
function line(chart, field, hue) {
  const series = chart.addSeries(AreaSeries, {
    lineColor: hue, topColor: `${hue}30`, bottomColor: `${hue}00`, lineWidth: 2, priceLineVisible: false, lastValueVisible: false,
    priceFormat: { type: "custom", minMove: 1, formatter: brief }, autoscaleInfoProvider: fromZero,
  });
  return () => {
    // The library joins the two sides of a gap, in the colours of the point before it.
    const unseen = { lineColor: "transparent", topColor: "transparent", bottomColor: "transparent" };
    const beforeGap = (/** @type {number} */ i) => i + 1 < samples.length && samples[i + 1][field] === undefined;
    series.setData(samples.map((s, i) => ({ time: /** @type {UTCTimestamp} */ (s.at), value: s[field], ...(beforeGap(i) ? unseen : {}) })));
    chart.timeScale().setVisibleLogicalRange({ from: Math.min(0, samples.length - fewest), to: samples.length - 1 });
  };
}

const rates = trend("rate");
const lines = [line(rates, "arrived", colour("accent")), line(rates, "handled", colour("up")), line(trend("lag"), "lag", colour("warn"))];

function redraw() {
  samples.splice(0, samples.length - most);
  for (const draw of lines) draw();
}

/** Leaves a gap from the last sample until now. */
export function breakTrends() {
  const now = Date.now() / 1000, last = samples.at(-1)?.at ?? now;
  for (let at = Math.max(last + 0.5, now - most); at < now; at++) samples.push({ at });
  redraw();
}

/**
 * Adds a sample, and returns how many records are handled a second, once that can be told.
 * @param {Status} status
 */
export function extendTrends({ handled: total, rate: arrived, lag }) {
  if (Date.now() / 1000 - (samples.at(-1)?.at ?? Infinity) > longestStep) breakTrends();
  const at = Date.now() / 1000;
  if (samples.some((s) => s.at >= at || (s.total ?? 0) > total)) samples.length = 0; // the clock or the group has begun anew
  const earlier = samples.slice(samples.findLastIndex((s) => s.total === undefined) + 1).slice(-span).at(0);
  const handled = earlier?.total === undefined ? undefined : (total - earlier.total) / (at - earlier.at);
  samples.push({ at, total, arrived, handled, lag });
  redraw();
  return handled;
}
