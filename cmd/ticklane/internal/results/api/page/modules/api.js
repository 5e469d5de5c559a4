// Requests to the routes of openapi.yaml, for the group that the page's address names.

import { authorization } from "./token.js";

/** @typedef {Record<string, string | number | boolean>} Query */

/** The server itself waits 10 s for Redis. */
const patience = 15_000;

/** A Refusal is an answer that is an error. Its status is 0 if none came. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {string} [cause] that of a 503
   */
  constructor(status, message, cause) {
    super(message, { cause });
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {[string, string | number | boolean][]} parameters
 */
export function addressOf(path, parameters) {
  const group = [...new URLSearchParams(location.search)].filter(([name, value]) => ["topic", "group"].includes(name) && value);
  return `${path}?${new URLSearchParams([...group, ...parameters.map(([name, value]) => [name, String(value)])])}`;
}

/**
 * Returns an answer's status and body, and the cursor of any next page.
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {Query} query
 * @param {object} [content]
 * @returns {Promise<{ status: number, body: T, next: string }>}
 */
export async function request(method, path, query = {}, content) {
  let response, body;
  try {
    const options = { method, headers: authorization(), body: JSON.stringify(content), signal: AbortSignal.timeout(patience) };
    response = await fetch(addressOf(path, Object.entries(query)), options);
    // What is not JSON is a proxy's error page.
    body = response.headers.get("Content-Type") === "application/json" ? await response.json() : undefined;
  } catch {
    throw new Refusal(0, "the server does not answer");
  }
  if (!response.ok || body === undefined) throw new Refusal(response.status, body?.error ?? `HTTP status ${response.status}`, body?.cause);
  const link = /<\?(.*)>/.exec(response.headers.get("Link") ?? "")?.[1];
  return { status: response.status, body, next: new URLSearchParams(link).get("cursor") ?? "" };
}

/**
 * @template T
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<T>}
 */
export const get = async (path, query = {}) => /** @type {T} */ ((await request("GET", path, query)).body);

/**
 * Makes a change, and returns in a sentence why that has failed, or else "".
 * @param {string} method
 * @param {string} path
 * @param {Query} query
 * @param {object} [content]
 */
export async function write(method, path, query = {}, content) {
  try {
    await request(method, path, query, content);
    return "";
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 401) return "The token is not this server's write token.";
    if (error.status === 0 || error.status >= 500) return "There was no answer, so the change may or may not have been made.";
    return `That was refused: ${error.message}.`;
  }
}

/**
 * Tells in an element how a change went.
 * @param {HTMLElement} outcome
 * @param {string} failure
 */
export function tell(outcome, failure, done = "") {
  Object.assign(outcome, { textContent: failure || done, className: `outcome ${failure ? "down" : "dim"}` });
}
