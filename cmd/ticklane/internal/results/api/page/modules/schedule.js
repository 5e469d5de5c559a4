// When the page does its work.

import { Refusal } from "./api.js";

const longestRest = 3000;

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Returns a function that asks for a job to run. The job runs one at a time, and rests between runs,
 * for longer after a slow one. A refusal is dropped, since the header tells what is wrong.
 * @param {number} rest in milliseconds
 * @param {() => void | Promise<void>} job
 */
export function paced(rest, job) {
  let wanted = false, running = false;
  return async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted; ) {
      wanted = false;
      const began = performance.now();
      try {
        await job();
      } catch (error) {
        if (!(error instanceof Refusal)) reportError(error);
      }
      await sleep(Math.max(rest, Math.min(performance.now() - began, longestRest)));
    }
    running = false;
  };
}

/**
 * Runs a job now and at an interval. It returns a function that asks for a run sooner.
 * @param {number} interval in milliseconds
 * @param {() => Promise<void>} job
 * @param {number} whileHidden the interval while the page is not visible
 */
export function poll(interval, job, whileHidden = Infinity) {
  const run = paced(100, job);
  let ranAt = performance.now();
  const runIfDue = () => {
    if (document.hidden && performance.now() - ranAt < whileHidden) return;
    ranAt = performance.now();
    run();
  };
  setInterval(runIfDue, interval);
  document.addEventListener("visibilitychange", runIfDue);
  run();
  return run;
}
