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
    if (refusal?.status === 401) offerToken(true);
    if (refusal?.status === 401 || refusal?.status === 404) latest = undefined;
    throw error;
  } finally {
    askedAt = undefined;
    queueMicrotask(show);
  }
}

/** Why there are no fresh figures, in a word and in a sentence. */
function outage() {
  if (!refusal) return askedAt && Date.now() - askedAt > overdue ? ["No answer", "Redis or the server is slow to answer."] : undefined;
  const { status, message } = refusal;
  if (status === 0) return ["No answer", "The server of this page does not answer."];
  if (status === 401) return ["Locked", "This server needs a token, and has not been given the right one."];
  if (status === 404) return ["No group", "The group is not in Redis: it has yet to start, or it has been deleted or lost."];
  if (status === 503 && !message.includes("in flight")) return ["Redis is away", "Redis does not answer."];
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
  document.title = `${word} · ticklane`;
  render(part("problems"), ...sentences.map((sentence) => html("li", {}, sentence)));
}

function show() {
  const [word, cause] = outage() ?? [];
  document.body.classList.toggle("stale", Boolean(word));
  document.querySelector("main")?.classList.toggle("empty", !latest);
  if (word && cause) {
    const age = latest ? [`The figures below are ${duration(Math.max(1, (Date.now() - latest.at) / 1000))} old, from ${moment(latest.at)}.`] : [];
    say(word, "down", [cause, ...age]);
  } else if (latest) {
    const { topic, group, mode, zone, problems, members } = latest.status;
    const all = interrupted() ? [...problems, "The stream of events is interrupted, so quotes and alerts may be old."] : problems;
    render(part("subject"), `${topic} / ${group} · ${mode} · times in ${zone}`);
    if (!members.some((member) => member.live)) say("Stopped", "down", all);
    else if (all.length) say(count(all.length, "problem"), "warn", all);
    else say("Live", "up", []);
  }
}

setInterval(show, 1000);
