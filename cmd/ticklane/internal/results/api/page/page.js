// The page gets quotes, candles and alerts as events, and asks for the group's status once a second.

import { followAlerts } from "./modules/alerts.js";
import { get, Refusal } from "./modules/api.js";
import { followBoard } from "./modules/board.js";
import { reloadCandles } from "./modules/candles.js";
import { followDead } from "./modules/dead.js";
import { showFigures } from "./modules/figures.js";
import { showFleet } from "./modules/fleet.js";
import { setZone } from "./modules/format.js";
import { watchHealth } from "./modules/health.js";
import { followRules } from "./modules/rules.js";
import { poll } from "./modules/schedule.js";
import { offerToken } from "./modules/token.js";
import { extendTrends } from "./modules/trends.js";

/** @import { Status } from "./modules/types.js" */

/** The status before, or none if the group was not there. @type {Status | undefined} */
let previous;
let following = false;

/** @param {Status} status */
function show(status) {
  setZone(status.zone);
  offerToken(status.writable);
  showFigures(status, extendTrends(status));
  showFleet(status);
  if (!following) {
    following = true;
    for (const follow of [followBoard, followRules, followAlerts, followDead]) follow();
  }
  if (!previous || status.zone !== previous.zone || status.handled < previous.handled) reloadCandles();
  previous = status;
}

poll(1000, async () => {
  try {
    show(await watchHealth(get("status")));
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) previous = undefined;
    throw error;
  }
});
