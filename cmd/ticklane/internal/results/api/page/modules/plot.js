// What the page's charts have in common.

import { createChart, CrosshairMode } from "../lib/lightweight-charts.standalone.production.mjs";
import { part } from "./dom.js";

const style = getComputedStyle(document.body);

/** One of the colours of page.css. @param {string} name */
export const colour = (name) => style.getPropertyValue(`--${name}`).trim();

/** Makes a chart that fills a part. The footer credits the library. @param {string} id */
export function plot(id) {
  const pointer = { color: colour("dim"), labelBackgroundColor: colour("line") };
  return createChart(part(id), {
    autoSize: true,
    layout: { background: { color: colour("card") }, textColor: colour("dim"), fontSize: 11, fontFamily: style.fontFamily, attributionLogo: false },
    grid: { vertLines: { visible: false }, horzLines: { color: colour("raised") } },
    crosshair: { mode: CrosshairMode.Normal, vertLine: pointer, horzLine: pointer },
    rightPriceScale: { borderVisible: false, entireTextOnly: true },
    timeScale: { borderColor: colour("line"), timeVisible: true },
    handleScroll: { vertTouchDrag: false },
    localization: { locale: "en" },
  });
}
