// The charts of the group's rates and lag, since the page was opened.

import { AreaSeries } from "../lib/lightweight-charts.standalone.production.mjs";
import { brief, moment } from "./format.js";
import { colour, plot } from "./plot.js";

/** @import { AutoscaleInfoProvider, IChartApi, Time, UTCTimestamp } from "../lib/lightweight-charts.standalone.production.mjs" */
/** @import { Status } from "./types.js" */

/** The charts have room for fewest samples, and keep most. A rate is measured over `span` of them. */
const fewest = 30, most = 120, span = 5;

/** @type {{ at: number, total: number, arrived: number, handled?: number, lag: number }[]} */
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
    series.setData(samples.map((s) => ({ time: /** @type {UTCTimestamp} */ (s.at), value: s[field] })));
    chart.timeScale().setVisibleLogicalRange({ from: Math.min(0, samples.length - fewest), to: samples.length - 1 });
  };
}

const rates = trend("rate");
const lines = [line(rates, "arrived", colour("accent")), line(rates, "handled", colour("up")), line(trend("lag"), "lag", colour("warn"))];

/**
 * Adds a sample, and returns how many records are handled a second, once that can be told.
 * @param {Status} status
 */
export function extendTrends({ handled: total, rate: arrived, lag }) {
  const at = Date.now() / 1000;
  if (samples.some((s) => s.at >= at || s.total > total)) samples.length = 0; // the clock or the group has begun anew
  const earlier = samples.at(-span) ?? samples.at(0);
  const handled = earlier && (total - earlier.total) / (at - earlier.at);
  samples.push({ at, total, arrived, handled, lag });
  samples.splice(0, samples.length - most);
  for (const draw of lines) draw();
  return handled;
}
