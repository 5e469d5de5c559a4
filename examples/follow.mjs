// A client of /events for a browser, or for Node with the package eventsource. It misses and repeats no candle or alert.

/**
 * @param {() => string | Promise<string>} address of the events. It is asked for at each connection, so that it can have a fresh token.
 * @param {(name: string, data: any, id: string) => void} handle gets each event, and one named "error" whenever a connection is lost.
 * @param {string} id after which to begin, or "" for now
 */
export async function follow(address, handle, id = "") {
  // An EventSource would give up for good after a proxy's 502, or once its token has expired.
  const reopen = (/** @type {unknown} */ error) => {
    setTimeout(follow, 1000, address, handle, id);
    handle("error", error, id);
  };
  try {
    const url = new URL(await address());
    url.searchParams.set("last_event_id", id);
    const events = new EventSource(url);
    events.addEventListener("error", (error) => {
      events.close();
      reopen(error);
    });
    for (const name of ["position", "quote", "candle", "alert", "gap"]) {
      events.addEventListener(name, (event) => {
        id = event.lastEventId || id;
        handle(name, JSON.parse(event.data), id);
      });
    }
  } catch (error) {
    reopen(error);
  }
}
