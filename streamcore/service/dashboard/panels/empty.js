// The page of a summary that has no events, which says where they will come from.

import { hasToken } from "../api.js";
import { byId, html, show } from "../dom.js";
import { counted } from "../format.js";
import { CLOSED } from "../view.js";
import { link } from "../widgets.js";

const inShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function examplePost({ fields }) {
  const values = { number: 1, text: "some text", time: `${new Date().toISOString().slice(0, 16)}:00Z` };
  const own = Object.fromEntries(Object.entries(fields).map(([name, kind]) => [name, values[kind]]));
  const record = Object.values(fields).some((kind) => kind !== "time") ? own : { x: 1, y: 2, ...own };
  return [`curl ${inShell(new URL("v1/events", location).href)}`, hasToken() && '-H "Authorization: Bearer $STREAMCORE_TOKEN"',
    "-H 'Content-Type: application/json'", `-d ${inShell(JSON.stringify([record]))}`].filter(Boolean).join(" \\\n  ");
}

function advice(info) {
  const sources = info.sources.join(", ") || "its source";
  if (info.status === "finished") return html("p", {}, `The server has read ${sources} to the end, and found no event.`);
  if (info.status === "failed") return html("p", {}, `The server could not go on reading ${sources}. The reason is above.`);
  if (info.status !== "idle") return html("p", {}, `The server is waiting for the first event from ${sources}. It will show here as it comes.`);
  if (info.read_only) return html("p", {}, "This server only reads its summary. Events will show here once another process has saved some.");
  return [html("p", {}, "This server has no source, so it takes the events that are posted to it. For example:"), html("pre", {}, examplePost(info))];
}

export function showEmpty(info) {
  byId("empty").hidden = info.events > 0;
  show("empty", !info.events && [html("h2", {}, "No events yet"), advice(info),
    info.filtered > 0 && html("p", {}, `The summary's own filter has left out ${counted(info.filtered, "record")}.`),
    info.rejected > 0 && html("p", {}, `It has rejected ${counted(info.rejected, "record")}. `, link({ ...CLOSED, open: "rejects" }, "See why"))]);
}
