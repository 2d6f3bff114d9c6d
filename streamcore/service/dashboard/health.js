// Whether the server answers, and how its stream is doing. Nothing slow shares this loop.

import { get, hasToken, setToken } from "./api.js";
import { byId, html, show } from "./dom.js";
import { compact, moment, number } from "./format.js";

const EVERY_MS = 1000;
const PATIENCE_MS = 3000;
let wake = () => {};

function showStatus(status, isBad) {
  show("status", status);
  byId("status").classList.toggle("bad", isBad);
}

function showFacts(info) {
  const age = info.checkpoint_age_seconds;
  const facts = {
    events: number(info.events),
    "a second": compact(Math.round(info.events_per_second)),
    lag: info.lag?.toLocaleString("en"),
    rejected: number(info.rejected),
    summary: `${(info.nbytes / 1e6).toFixed(1)} MB`,
    saved: age === null ? "not yet" : `${Math.round(age)} s ago`,
    newest: info.newest && moment(info.newest),
  };
  show("health", Object.entries(facts).filter(([, value]) => value)
    .map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}

/** A status, and a sentence. */
function trouble(error, answeredAt) {
  if (error.status === 401) return ["locked", hasToken() ? "That token was refused. Enter it again." : "This server needs its token."];
  const since = answeredAt ? ` What is shown is from ${moment(answeredAt.toISOString())}.` : "";
  if (error.name === "TimeoutError") return ["stale", `The server is not answering.${since}`];
  return ["unreachable", `${error.status < 500 ? `Refused: ${error.message}.` : "The server does not answer."}${since}`];
}

/** Calls `report(info, problems)` about once a second. `info` is null while there is none. */
export async function watchHealth(report) {
  let answeredAt = null;
  for (;;) {
    const woken = new Promise((resolve) => { wake = resolve; });
    const found = await get("v1/info", {}, AbortSignal.timeout(PATIENCE_MS)).then((info) => ({ info }), (error) => ({ error }));
    if (found.info || found.error.status === 401) byId("login").hidden = Boolean(found.info);
    if (found.info) {
      answeredAt = new Date();
      showStatus(found.info.status, found.info.problems.length > 0);
      showFacts(found.info);
      report(found.info, found.info.problems);
    } else {
      const [status, sentence] = trouble(found.error, answeredAt);
      showStatus(status, true);
      report(null, [sentence]);
    }
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, EVERY_MS))]);
  }
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(event.target.elements.token.value);
  event.target.elements.token.select();
  wake();
});
