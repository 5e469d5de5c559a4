// The page polls the JSON API. Whatever comes from there enters it as a text
// node or an attribute's value, never as markup.

const pollEvery = 1000; // ms
const trendLength = 120; // polls
const hues = ["#5eb1ff", "#c792ff", "#3dd6c6", "#ffd166", "#ff8fc7", "#a3e06b", "#ff9d66", "#93a0ff"];

const $ = (id) => document.getElementById(id);
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 18 }).format; // of a decimal string
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 }).format;
const direction = (change) => (change > 0 ? "up" : change < 0 ? "down" : "");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const cell = (text, style = "") => html("td", { class: style, title: text }, text);

function showRows(body, rows, none) {
  body.replaceChildren(...(rows.length ? rows : [html("tr", {}, html("td", { class: "none", colspan: 6 }, none))]));
}

// get returns the answer, or `missing` if that is given and there is no such thing.
async function get(path, missing) {
  const response = await fetch(path, { signal: AbortSignal.timeout(15_000) });
  const body = await response.json();
  if (response.ok) return body;
  if (response.status === 404 && missing) return missing;
  throw new Error(body.error);
}

// The group

const trend = [];

function showStatus(status) {
  const at = performance.now() / 1000;
  const earlier = trend.at(-3) ?? trend[0];
  const handling = earlier ? Math.max(0, status.handled - earlier.total) / (at - earlier.at) : status.rate;
  trend.push({ at, total: status.handled, handled: handling, arrived: status.rate, lag: status.lag });
  trend.splice(0, trend.length - trendLength);

  $("subject").textContent = `${status.topic} / ${status.group} · ${status.mode}`;
  showNotices(noticesOf(status));
  showFigures(status, handling);
  showFleet(status);
  drawTrend($("rate"), ["arrived", "handled"]);
  drawTrend($("lag"), ["lag"]);
}

function noticesOf(s) {
  return [
    s.paused && "The group is paused.",
    s.publishers_paused && "The publishers are paused.",
    s.halted && `Halted: ${s.halted}`,
    s.waiting && `Waiting: ${s.waiting}`,
    s.reshard && `Resharding from ${s.reshard.from} to ${s.reshard.to} shards: ${s.reshard.copied} finished.`,
    s.lost > 0 && `${whole(s.lost)} records were removed before they were handled.`,
    s.servers.some((r) => r.eviction_policy.startsWith("allkeys-")) && "Redis deletes records when it is full: run ticklane doctor.",
  ].filter(Boolean);
}

function showNotices(texts) {
  $("notices").replaceChildren(...texts.map((text) => html("li", {}, text)));
}

function showFigures(s, handling) {
  const figure = (name, value, detail, worrying) =>
    html("div", {}, html("dt", {}, name), html("dd", { class: worrying ? "warn" : "" }, value), html("dd", {}, detail));
  const live = s.members.filter((m) => m.live).length;
  const mebibytes = (field) => s.servers.reduce((sum, server) => sum + server[field], 0) / 2 ** 20;
  const limit = mebibytes("max_memory") ? `of ${whole(mebibytes("max_memory"))} MiB` : "no limit";
  $("figures").replaceChildren(
    figure("Handled a second", whole(handling), `${whole(s.handled)} in all`),
    figure("Lag", whole(s.lag), `the oldest is ${s.lag_seconds.toFixed(2)} s old`, s.lag_seconds > 1),
    figure("Members", live, s.shards.length ? `on ${s.shards.length} shards` : `${whole(s.pending)} pending`, live === 0),
    figure("Dead letters", whole(s.dead), `${whole(s.parked)} parked, ${whole(s.held)} keys held`, s.dead > 0),
    s.servers.length
      ? figure("Redis memory", `${whole(mebibytes("memory"))} MiB`, `${limit}, ${s.servers[0].eviction_policy}`)
      : figure("Redis memory", "–", "the server does not tell"),
  );
}

// A member keeps its colour for as long as it stays.
const colours = new Map();

function assignColours(names) {
  for (const name of colours.keys()) if (!names.includes(name)) colours.delete(name);
  for (const name of names.filter((n) => n && !colours.has(n))) {
    const taken = [...colours.values()];
    colours.set(name, hues.find((hue) => !taken.includes(hue)) ?? hues[taken.length % hues.length]);
  }
}

function lane(name, detail, tiles) {
  const label = html("div", {}, html("b", {}, name || "no owner"), html("small", {}, detail));
  const node = html("div", { class: "lane", "data-owner": name }, label, html("div", { class: "tiles" }, ...tiles));
  if (name) node.style.setProperty("--hue", colours.get(name));
  return node;
}

function tile(title, lines, load, attributes = {}) {
  const node = html("div", { class: "shard", ...attributes }, html("b", {}, title), ...lines);
  node.style.setProperty("--load", `${100 * (load || 0)}%`);
  return node;
}

function shardLanes({ shards }, names) {
  const busiest = Math.max(...shards.map((s) => s.rate));
  const shardTile = (s) =>
    tile(s.shard, [html("small", {}, `${brief(Math.round(s.rate))}/s`), html("small", { class: s.lag_seconds > 1 || s.held ? "warn" : "" }, `lag ${brief(s.lag)}`)],
      s.rate / busiest, { "data-shard": s.shard, title: `Shard ${s.shard}, epoch ${s.epoch}. ${s.note ?? ""}` });
  return names.map((name) => {
    const own = shards.filter((s) => s.owner === name);
    return lane(name, `${own.length} of ${shards.length} shards`, own.map(shardTile));
  });
}

function consumerLanes({ members, handled }) {
  return members.map((m) => lane(m.name, m.live ? "live" : "gone", [
    tile(brief(m.handled), [html("small", {}, "handled")], m.handled / handled),
    tile(brief(m.pending), [html("small", {}, "pending")], 0),
  ]));
}

function showFleet(status) {
  const names = [...new Set([...status.members.map((m) => m.name), ...status.shards.map((s) => s.owner)])];
  assignColours(names);
  const lanes = status.shards.length ? shardLanes(status, names) : consumerLanes(status);
  $("lanes").style.setProperty("--columns", Math.max(4, ...lanes.map((node) => node.lastChild.childElementCount)));
  glide($("lanes"), () => $("lanes").replaceChildren(...lanes));

  $("fleet-title").textContent = status.shards.length ? "Shards" : "Consumers";
  $("skew").textContent = status.skew ? `the busiest has ${status.skew.toFixed(1)} times the mean load` : "";
  const explain = (s) => [s.note, ...(s.hot_keys ?? []).map((k) => `${k.key} ${Math.round(100 * k.share)} %`)].join(" · ");
  const noted = status.shards.filter((s) => s.note).sort((a, b) => b.lag_seconds - a.lag_seconds).slice(0, 3).sort((a, b) => a.shard - b.shard);
  $("notes").replaceChildren(...noted.map((s) => html("li", {}, `Shard ${s.shard}: ${explain(s)}`)));
}

// glide makes a change, and moves each shard from its old place to its new one.
function glide(parent, change) {
  const places = () => new Map([...parent.querySelectorAll("[data-shard]")].map((node) => [node.dataset.shard, { node, x: node.offsetLeft, y: node.offsetTop }]));
  const before = places();
  change();
  if (matchMedia("(prefers-reduced-motion)").matches) return;
  for (const [shard, to] of places()) {
    const from = before.get(shard) ?? to;
    if (from.x !== to.x || from.y !== to.y) {
      to.node.animate({ translate: [`${from.x - to.x}px ${from.y - to.y}px`, "0 0"] }, { duration: 700, easing: "ease-in-out" });
    }
  }
}

// Charts

// frame clears a chart and rules it at round values that cover low to high.
function frame(chart, low, high, steps, spell) {
  const { width, height } = chart.getBoundingClientRect();
  const right = width - 52, top = 6, bottom = height - 18;
  const rough = (high - low || Math.abs(high) / 100 || steps) / steps;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 2.5, 5, 10].find((n) => n * unit >= rough);
  const first = Math.floor(low / step), count = Math.max(1, Math.ceil(high / step) - first);
  const y = (value) => bottom - ((value / step - first) / count) * (bottom - top);
  chart.replaceChildren(...Array.from({ length: count + 1 }, (_, i) => (first + i) * step).flatMap((value) => [
    svg("line", { class: "rule", x1: 0, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: right + 8, y: y(value) + 4 }, spell(value)),
  ]));
  const label = (x, text, anchor) => svg("text", { x, y: height - 2, "text-anchor": anchor }, text);
  return { y, right, bottom, label };
}

function drawTrend(chart, series) {
  const { y, right, bottom, label } = frame(chart, 0, Math.max(2, ...series.flatMap((name) => trend.map((t) => t[name]))), 2, brief);
  const now = trend.at(-1).at, span = Math.max(30, now - trend[0].at);
  const x = (t) => right * (1 - (now - t.at) / span);
  for (const name of series) {
    const points = trend.map((t) => `${x(t)},${y(t[name])}`).join(" ");
    chart.append(svg("polygon", { class: name, points: `${x(trend[0])},${bottom} ${points} ${right},${bottom}` }), svg("polyline", { class: name, points }));
  }
  chart.append(label(0, `${whole(span)} s ago`, "start"), label(right, "now", "end"));
}

const candlesShown = 72;

function drawCandles(candles) {
  const chart = $("candles"), last = candles.at(-1);
  $("latest").textContent = last ? ["open", "high", "low", "close"].map((part) => `${part} ${exact(last[part])}`).join(" · ") : "no ticks";
  if (!last) return chart.replaceChildren();
  const { y, right, bottom, label } = frame(chart, Math.min(...candles.map((c) => c.low)), Math.max(...candles.map((c) => c.high)), 5, rounded);
  const slot = right / Math.max(24, candles.length), heaviest = Math.max(...candles.map((c) => c.volume)) || 1;
  candles.forEach((c, i) => {
    const x = right - (candles.length - i - 0.5) * slot, bar = { x: x - 0.33 * slot, width: 0.66 * slot };
    const volume = (0.18 * bottom * c.volume) / heaviest;
    chart.append(svg("g", { class: direction(c.close - c.open) || "none" },
      svg("rect", { ...bar, class: "volume", y: bottom - volume, height: volume }),
      svg("line", { x1: x, x2: x, y1: y(c.high), y2: y(c.low) }),
      svg("rect", { ...bar, y: y(Math.max(c.open, c.close)), height: Math.max(1, Math.abs(y(c.open) - y(c.close))) })));
  });
  const when = (c) => `${c.start.slice(0, 16).replace("T", " ")} UTC`;
  chart.append(label(0, when(candles[0]), "start"), label(right, when(last), "end"));
}

// The market

let symbol = "";

function choose(chosen) {
  symbol = $("symbol").value = chosen;
  refreshCandles().catch(showFailure);
}

async function refreshCandles() {
  const path = () => `candles/${encodeURIComponent(symbol)}?interval=${$("interval").value}&latest=${candlesShown}`;
  const asked = path();
  const candles = symbol ? await get(asked, []) : [];
  if (asked === path()) drawCandles(candles);
}

function showQuotes(quotes) {
  if (!symbol && quotes.length) choose(quotes[0].symbol);
  showRows($("quotes"), quotes.map((q) => {
    const change = q.change_pct === null ? q.change : `${Number(q.change_pct).toFixed(2)} %`;
    const row = html("tr", { class: q.symbol === symbol ? "chosen" : "" },
      cell(q.symbol), cell(exact(q.last), "n"), cell(q.change > 0 ? `+${change}` : change, `n ${direction(q.change)}`),
      cell(exact(q.high), "n"), cell(exact(q.low), "n"), cell(whole(q.ticks), "n"));
    row.onpointerdown = () => choose(q.symbol);
    return row;
  }), "No ticks yet.");
}

function showFired(alerts) {
  showRows($("fired"), alerts.slice(0, 5).map((a) => html("tr", {},
    cell(a.time.slice(11, 19), "none"), cell(a.symbol), cell(`${a.when} ${exact(a.level)}${a.when === "moves" ? " %" : ""}`), cell(exact(a.price), "n"),
  )), "None has fired.");
}

function showDead(letters) {
  showRows($("dead"), letters.map((d) => html("tr", {}, cell(d.id, "none"), cell(d.held ? `${d.key} (held)` : d.key || "–"), cell(d.reason, "warn"))), "None.");
}

// Polling

function showLink(live) {
  Object.assign($("link"), { textContent: live ? "live" : "no answer", className: live ? "up" : "down" });
  document.body.classList.toggle("stale", !live);
}

function showFailure(error) {
  showLink(false);
  showNotices([error.message]);
}

// poll rests for longer after a slow answer, so that a large market does not load Redis.
async function poll(refresh) {
  const began = performance.now();
  if (!document.hidden) await refresh().catch(showFailure);
  setTimeout(poll, Math.min(10 * pollEvery, Math.max(pollEvery, 4 * (performance.now() - began))), refresh);
}

$("symbol").onchange = () => choose($("symbol").value);
$("interval").onchange = () => choose(symbol);

poll(async () => {
  showStatus(await get("status"));
  showLink(true);
});
poll(() => Promise.all([
  get("quotes?busiest=9", []).then(showQuotes),
  get("fired").then(showFired),
  get("dead?limit=5", []).then(showDead),
  refreshCandles(),
]));
