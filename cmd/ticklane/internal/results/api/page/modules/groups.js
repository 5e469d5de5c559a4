// The topics and groups of the whole Redis. Each opens as a page of its own.

import { get } from "./api.js";
import { chosen } from "./choice.js";
import { control, emptyRow, html, part, render } from "./dom.js";
import { count, whole } from "./format.js";
import { colourOf, shownGroup } from "./health.js";
import { poll } from "./schedule.js";

/** @import { GroupRow } from "./types.js" */

const panel = control("groups", HTMLDetailsElement);

/** @param {GroupRow} g */
function row({ topic, group, health, stopped, members, lag, dead }) {
  if (!group || !health) return html("tr", { "data-key": topic }, html("td", {}, topic), html("td", { class: "dim", colspan: 5 }, "It has no group."));
  const href = `?${new URLSearchParams({ topic, group })}`, shown = shownGroup();
  return html("tr", { "data-key": href },
    html("td", {}, topic), html("td", {}, html("a", { href, "aria-current": topic === shown?.topic && group === shown.group }, group)),
    html("td", { class: `words ${colourOf(health)}`, title: stopped ?? "" }, health),
    html("td", { class: "n wide" }, whole(members)), html("td", { class: "n" }, whole(lag)), html("td", { class: "n wide" }, whole(dead)));
}

async function load() {
  /** @type {GroupRow[]} */
  const rows = await get("groups");
  const healths = rows.flatMap(({ health }) => health ?? []);
  const tally = [...new Set(healths)].sort().map((health) =>
    html("span", { class: colourOf(health) }, `${whole(healths.filter((other) => other === health).length)} ${health}`));
  render(part("group-count"), html("b", {}, `${count(healths.length, "group")} in this Redis`), ...tally);
  render(part("group-rows"), ...(rows.length ? rows.map(row) : [emptyRow("It has no topic.")]));
  // The list is open at first for whoever has yet to choose, or has chosen a group that is not there.
  if (panel.hidden) panel.open = !shownGroup() || (rows.length > 1 && !chosen("group"));
  panel.hidden = false;
}

export function followGroups() {
  panel.addEventListener("toggle", poll(5000, load));
}
