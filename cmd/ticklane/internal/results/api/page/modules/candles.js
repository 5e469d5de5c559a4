// The chosen symbol's candles: the latest at first, then those that an event has changed, and older ones as the chart is scrolled back.

import { get, pathOf, Refusal } from "./api.js";
import { drawCandles, nearOldest, onScroll, resetChart } from "./chart.js";
import { chosen, onChoice } from "./choice.js";
import { paced } from "./schedule.js";

/** @import { Candle } from "./types.js" */

/** A request is for pageSize candles, and the chart holds the latest mostCandles. */
const pageSize = 300, mostCandles = 6000;

/** @type {() => { candles: Candle[], complete: boolean, staleFrom: number }} */
const nothing = () => ({ candles: [], complete: false, staleFrom: -Infinity });
let held = nothing();

/**
 * Asks for what is missing, if anything is, and returns all the candles.
 * @param {typeof held} state
 */
async function extend(state) {
  const { candles, staleFrom } = state;
  /** @type {(query: Record<string, string | number>) => Promise<Candle[]>} */
  const ask = (query) => get(pathOf("candles", chosen("symbol")), { interval: chosen("interval"), ...query });
  state.staleFrom = Infinity;
  try {
    if (!candles.length) return await ask({ latest: pageSize });
    let all = candles;
    if (staleFrom < Infinity) {
      const from = Math.max(0, candles.findLastIndex((candle) => Date.parse(candle.start) <= staleFrom));
      all = [...candles.slice(0, from), ...(await ask({ since: candles[from].start, latest: mostCandles }))].slice(-mostCandles);
    }
    if (!state.complete && all.length && all.length + pageSize <= mostCandles && nearOldest()) {
      const older = await ask({ until: all[0].start, latest: pageSize });
      state.complete = older.length < pageSize;
      all = [...older, ...all];
    }
    return all;
  } catch (error) {
    state.staleFrom = Math.min(state.staleFrom, staleFrom);
    throw error;
  }
}

const load = paced(250, async () => {
  const state = held;
  if (!chosen("symbol")) return;
  try {
    const candles = await extend(state);
    if (state === held && candles !== state.candles) drawCandles((state.candles = candles), "There are no candles yet.");
  } catch (error) {
    if (!(error instanceof Refusal && [400, 404].includes(error.status))) throw error;
    if (state === held) drawCandles((state.candles = []), `There are no candles: ${error.message}.`);
  }
});

/** Asks again for the candle that covers a time, and those after it. @param {string} time */
export function refreshCandles(time) {
  held.staleFrom = Math.min(held.staleFrom, Date.parse(time));
  load();
}

export function reloadCandles() {
  held = nothing();
  resetChart();
  load();
}

onChoice("symbol", reloadCandles);
onChoice("interval", reloadCandles);
onScroll(() => held.candles.length && !held.complete && nearOldest() && load());
