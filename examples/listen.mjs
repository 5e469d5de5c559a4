// Adds each event of a server to a file as a line of JSON, and resumes where it stopped, also after a restart.
//   node listen.mjs 'http://localhost:8080/events?symbol=BBCA' events.jsonl
import { appendFileSync, readFileSync } from "node:fs";
import { EventSource } from "eventsource";
import { follow } from "./follow.mjs";

Object.assign(globalThis, { EventSource });

const [url, file] = [new URL(process.argv[2]).href, process.argv[3]];
appendFileSync(file, "");
// An event is stored in one write with its ID, so the file knows exactly what it has.
const last = readFileSync(file, "utf8").trimEnd().split("\n").at(-1);

follow(() => url, (name, data, id) => {
  if (name === "error") {
    console.error(data.message);
    if (data.code >= 400 && data.code < 500 && data.code !== 429) process.exit(1); // the request itself is refused
  } else if (name !== "position") {
    appendFileSync(file, JSON.stringify({ name, id, data }) + "\n");
  }
}, last ? JSON.parse(last).id : ".");
