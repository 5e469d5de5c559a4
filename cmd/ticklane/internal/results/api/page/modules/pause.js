// The button that pauses the group, or lets it go on.

import { tell, write } from "./api.js";
import { part } from "./dom.js";
import { shownGroup } from "./health.js";

/** @import { Status } from "./types.js" */

const button = part("pause");

/** @param {Status} status */
export function offerPause(status) {
  Object.assign(button, { hidden: false, textContent: status.paused ? "Resume" : "Pause" });
}

button.addEventListener("click", async () => {
  const shown = shownGroup();
  if (!shown || !(shown.paused || confirm(`Pause the group ${shown.group} of topic ${shown.topic}? Its records wait until it is resumed.`))) return;
  tell(part("pause-outcome"), await write("POST", shown.paused ? "resume" : "pause"));
});
