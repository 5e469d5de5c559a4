// A list that is searched and paged on the server.

import { request } from "./api.js";
import { control } from "./dom.js";
import { Pager } from "./pager.js";
import { poll } from "./schedule.js";

/** @import { Query } from "./api.js" */

/** A search that has found nothing yet goes on by itself, for so many requests. */
const mostSteps = 10;

/**
 * Keeps the present page fresh, and returns a function that asks for that sooner.
 * @template T
 * @param {{ path: string, query: Query, field: string, pages: string, items: string }} list its route, and the IDs of its controls
 * @param {(items: T[], text: string, more: boolean) => void} show
 */
export function followList({ path, query, field, pages, items }, show) {
  const search = control(field, HTMLInputElement), pager = new Pager(pages, items, () => reload());
  const reload = poll(3000, async () => {
    const text = search.value.trim(), first = pager.cursor;
    const wanted = () => text === search.value.trim() && first === pager.cursor;
    let page = { body: /** @type {T[]} */ ([]), next: first }, steps = 0;
    do page = await request("GET", path, { ...query, contains: text, cursor: page.next });
    while (!page.body.length && page.next && ++steps < mostSteps && wanted());
    if (!wanted()) return;
    pager.show(page.next);
    show(page.body, text, page.next !== "");
  });
  search.addEventListener("input", () => {
    pager.reset();
    reload();
  });
  return reload;
}
