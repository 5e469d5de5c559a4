// Requests to the routes of openapi.yaml.

import { authorization } from "./token.js";

/** The server itself waits 10 s for Redis. */
const patience = 15_000;

/** A Refusal is an answer that is an error. Its status is 0 if none came. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @template T
 * @param {string} method
 * @param {string} url
 * @param {object} [body]
 * @returns {Promise<T>}
 */
async function request(method, url, body) {
  let response, answer;
  try {
    response = await fetch(url, { method, headers: authorization(), body: JSON.stringify(body), signal: AbortSignal.timeout(patience) });
    answer = await response.json();
  } catch {
    throw new Refusal(0, "the server does not answer");
  }
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string | number>} query
 * @returns {Promise<T>}
 */
export function get(path, query = {}) {
  return request("GET", `${path}?${new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]))}`);
}

/** @param {string[]} segments */
export function pathOf(...segments) {
  const dots = segments.find((segment) => segment === "." || segment === "..");
  if (dots) throw new Refusal(400, `a browser cannot send "${dots}" as part of a path; use the command line`);
  return segments.map(encodeURIComponent).join("/");
}

/**
 * Makes a change, tells in an element how that went, and reports whether it was accepted.
 * @param {HTMLElement} outcome
 * @param {string} done
 * @param {string} method
 * @param {string[]} segments
 * @param {object} [body]
 */
export async function write(outcome, done, method, segments, body) {
  try {
    await request(method, pathOf(...segments), body);
    Object.assign(outcome, { textContent: done, className: "outcome dim" });
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    Object.assign(outcome, { textContent: explain(error), className: "outcome down" });
    return false;
  }
}

/** @param {Refusal} refusal */
function explain({ status, message }) {
  if (status === 401) return "The token is not this server's write token.";
  if (status === 0 || status === 503) return "There was no answer, so the change may or may not have been made.";
  return `That was refused: ${message}.`;
}
