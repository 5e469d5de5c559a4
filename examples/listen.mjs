// Adds each event of a server to a file as a line of JSON, and resumes where it stopped, also after a restart.
//   node listen.mjs 'http://localhost:8080/events?symbol=BBCA' events.jsonl
import { appendFileSync, readFileSync } from "node:fs";
import { EventSource } from "eventsource";

const [url, file] = process.argv.slice(2);
appendFileSync(file, "");
// An event is stored in one write with its ID, so the file knows exactly what it has.
const last = readFileSync(file, "utf8").trimEnd().split("\n").at(-1);
let id = last ? JSON.parse(last).id : ".";

const resumed = new URL(url);
resumed.searchParams.set("last_event_id", id);
const events = new EventSource(resumed);
// It reconnects by itself, unless the server has refused the request.
events.addEventListener("error", ({ message }) => {
  if (events.readyState === events.CLOSED) {
    console.error(message);
    process.exitCode = 1;
  }
});
for (const name of ["quote", "candle", "alert", "gap"]) {
  events.addEventListener(name, (event) => {
    id = event.lastEventId || id;
    appendFileSync(file, JSON.stringify({ name, id, data: JSON.parse(event.data) }) + "\n");
  });
}
