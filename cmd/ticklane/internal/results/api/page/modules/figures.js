// The row of the group's main figures.

import { html, part, render } from "./dom.js";
import { count, duration, whole } from "./format.js";

/** @import { Server, Status } from "./types.js" */

/**
 * @param {string} name
 * @param {string} value
 * @param {string} detail
 */
function figure(name, value, detail, worrying = false) {
  return html("div", { "data-key": name }, html("dt", {}, name), html("dd", { class: worrying ? "warn" : "" }, value), html("dd", {}, detail));
}

/** @param {Server[]} servers */
function memory(servers) {
  if (!servers.length) return figure("Redis memory", "–", "Redis does not tell");
  /** @param {keyof Server} field */
  const mebibytes = (field) => `${whole(servers.reduce((sum, server) => sum + server[field], 0) / 2 ** 20)} MiB`;
  return figure("Redis memory", mebibytes("memory"), servers.every((server) => server.max_memory) ? `of ${mebibytes("max_memory")}` : "no limit");
}

/**
 * @param {Status} s
 * @param {number | undefined} handling records a second, once that is known
 */
export function showFigures(s, handling) {
  const live = s.members.filter((member) => member.live).length;
  render(part("figures"),
    figure("Arrived a second", whole(s.rate), `${whole(s.length)} retained`),
    figure("Handled a second", handling === undefined ? "–" : whole(handling), `${whole(s.handled)} in all`),
    figure("Lag", whole(s.lag), s.lag ? `the oldest is ${duration(s.lag_seconds)} old` : "nothing waits", s.lag_seconds > 1),
    figure("Members", whole(live), s.shards.length ? `on ${count(s.shards.length, "shard")}` : `${whole(s.pending)} pending`, live === 0),
    figure("Dead letters", whole(s.dead), `${whole(s.parked)} parked, ${count(s.held, "key")} held`, s.dead > 0),
    memory(s.servers));
}
