// The header, and under it all that is known to be wrong.

import { Refusal } from "./api.js";
import { html, part, render } from "./dom.js";
import { interrupted } from "./events.js";
import { count, duration, moment } from "./format.js";
import { offerToken } from "./token.js";

/** @import { Status } from "./types.js" */

/** An answer is overdue after so many milliseconds. */
const overdue = 4000;

/** @type {{ status: Status, at: number } | undefined} */
let latest;
/** @type {Refusal | undefined} */
let refusal;
/** When the request that is on its way was sent. @type {number | undefined} */
let askedAt;

/** The group whose figures the page has, if any. */
export const shownGroup = () => latest?.status;

/** The class that colours a group's health. @param {string} health */
export const colourOf = (health) => (health === "live" ? "up" : health === "stopped" ? "down" : "warn");

/**
 * Shows how a request for the status goes, and passes on its outcome.
 * @param {Promise<Status>} answer
 */
export async function watchHealth(answer) {
  askedAt = Date.now();
  try {
    latest = { status: await answer, at: Date.now() };
    refusal = undefined;
    return latest.status;
  } catch (error) {
    if (error instanceof Refusal) refusal = error;
    if (refusal?.status === 401 || refusal?.status === 403) offerToken(true);
    if ([401, 403, 404].includes(refusal?.status ?? 0)) latest = undefined;
    throw error;
  } finally {
    askedAt = undefined;
    queueMicrotask(show);
  }
}

/** Why there are no fresh figures, in a word and in a sentence. */
function outage() {
  if (!refusal) return askedAt && Date.now() - askedAt > overdue ? ["No answer", "Redis or the server is slow to answer."] : undefined;
  const { status, message, cause } = refusal;
  if (status === 401 || status === 403) return ["Locked", `This page needs another token, or another setting of the server. That says: ${message}.`];
  if (status === 404) return ["No group", `The group has yet to start, or it has been deleted or lost. The server says: ${message}.`];
  if (cause === "login") return ["Login refused", `Redis refuses the server's user or password: ${message}`];
  if (cause === "redis") return ["Redis is away", "Redis does not answer."];
  if (status === 0 || (status >= 500 && !cause)) return ["No answer", "The server of this page does not answer."];
  return ["No answer", `The server refuses to answer: ${message}.`];
}

/**
 * @param {string} word
 * @param {string} colour
 * @param {string[]} sentences
 */
function say(word, colour, sentences) {
  render(part("health"), word);
  part("health").className = colour;
  part("problems").classList.toggle("grave", colour === "down");
  document.title = [word, latest?.status.group, "ticklane"].filter(Boolean).join(" · ");
  render(part("problems"), ...sentences.map((sentence) => html("li", {}, sentence)));
}

function show() {
  const [word, cause] = outage() ?? [];
  document.body.classList.toggle("stale", Boolean(word));
  document.querySelector("main")?.classList.toggle("empty", !latest);
  if (!latest) part("pause").hidden = true;
  if (word && cause) {
    const age = latest ? [`The figures below are ${duration(Math.max(1, (Date.now() - latest.at) / 1000))} old, from ${moment(latest.at)}.`] : [];
    say(word, "down", [cause, ...age]);
  } else if (latest) {
    const { topic, group, mode, zone, problems, health } = latest.status;
    const all = interrupted() ? [...problems, "The stream of events is interrupted, so quotes and alerts may be old."] : problems;
    render(part("subject"), `${topic} / ${group} · ${mode} · times in ${zone}`);
    if (["stopped", "paused", "silent"].includes(health)) say(health[0].toUpperCase() + health.slice(1), colourOf(health), all);
    else if (all.length) say(count(all.length, "problem"), "warn", all);
    else say("Live", "up", []);
  }
}

setInterval(show, 1000);
