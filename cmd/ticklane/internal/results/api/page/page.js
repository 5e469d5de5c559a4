// The page asks for its group's status once a second, and starts the parts that such a group has.

import { followAlerts } from "./modules/alerts.js";
import { get, Refusal } from "./modules/api.js";
import { followBoard } from "./modules/board.js";
import { offerIntervals, reloadCandles } from "./modules/candles.js";
import { followDead } from "./modules/dead.js";
import { showFigures } from "./modules/figures.js";
import { showFleet } from "./modules/fleet.js";
import { setZone } from "./modules/format.js";
import { followGroups } from "./modules/groups.js";
import { watchHealth } from "./modules/health.js";
import { followKey } from "./modules/key.js";
import { followKeys } from "./modules/keys.js";
import { offerPause } from "./modules/pause.js";
import { followRules } from "./modules/rules.js";
import { poll } from "./modules/schedule.js";
import { offerToken } from "./modules/token.js";
import { breakTrends, extendTrends } from "./modules/trends.js";

/** @import { Status } from "./modules/types.js" */

/** The status before, or none if the group was not there. @type {Status | undefined} */
let previous;
/** @type {Set<() => void>} */
const started = new Set();

/** @param {(() => void)[]} parts */
function start(...parts) {
  for (const follow of parts.filter((part) => !started.has(part))) {
    started.add(follow);
    follow();
  }
}

/** @param {Status} status */
function show(status) {
  document.body.classList.toggle("no-market", !status.market);
  document.body.classList.toggle("has-states", status.all_groups);
  document.body.classList.toggle("writable", status.may_write);
  setZone(status.zone);
  offerToken(status.writable, status.may_write);
  offerPause(status);
  showFigures(status, extendTrends(status));
  showFleet(status);
  start(followDead);
  if (status.all_groups) start(followGroups, followKeys, followKey);
  if (status.market) {
    offerIntervals(status.intervals ?? []);
    start(followBoard, followRules, followAlerts);
    if (!previous?.market || status.zone !== previous.zone || status.handled < previous.handled) reloadCandles();
  }
  previous = status;
}

/** The title of a tab in the background tells the group's health too. */
const inBackground = 5000;

poll(1000, async () => {
  try {
    show(await watchHealth(get("status")));
  } catch (error) {
    breakTrends();
    if (error instanceof Refusal && error.status === 404) {
      previous = undefined;
      start(followGroups);
    }
    throw error;
  }
}, inBackground);
