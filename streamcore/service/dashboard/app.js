// Joins the parts: the view says what to ask, and each answer is drawn as it comes.

import { showClusters } from "./clusters.js";
import { showDetail } from "./detail.js";
import { byId, setList, show } from "./dom.js";
import { watchHealth } from "./health.js";
import { showChanges, showKeys, showTimeline } from "./overview.js";
import { showPatterns } from "./patterns.js";
import { isCurrent, isLog, outcomes, refresh } from "./questions.js";
import { onView, showControls } from "./view.js";

const SHORTEST_REST_MS = 1000;
const LONGEST_REST_MS = 5000;
const PANELS = { overview: "timeline", keyed: "keys", log: "patterns", listing: "clusters", map: "clusters", stacked: "clusters", odd: "clusters" };

/** The server's last `/v1/info`, whether it still answers, and what is wrong. */
let server = { info: null, isAnswering: false, problems: [] };
let asking = new AbortController();
let wake = () => {};

const answerTo = (name) => outcomes[name]?.answer;

function showNotices() {
  const { info, isAnswering, problems } = server;
  // The list of changes tells its own faults. An empty range is news, not a fault.
  const errors = Object.entries(outcomes).filter(([name, { error }]) => error && name !== "changes" && isAnswering).map(([, { error }]) => error);
  const messages = (isEmpty) => errors.filter(({ status }) => (status === 404) === isEmpty).map(({ message }) => message);
  const warnings = ["timeline", "patterns", "clusters"].flatMap((name) => answerTo(name)?.warnings ?? []);
  setList("problems", [...new Set([...problems, ...messages(false)])]);
  setList("warnings", [...new Set([...messages(true), ...warnings])]);
  document.querySelector("main").classList.toggle("stale", !isAnswering);
  for (const [id, name] of Object.entries(PANELS)) byId(id).ariaBusy = Boolean(info) && !isCurrent(name, info);
}

/** With a `name`, only what that answer changes. */
function draw(name) {
  const { info } = server;
  const needs = (...names) => info?.events && (!name || names.includes(name));
  if (needs("timeline", "range")) showTimeline(answerTo("timeline"), answerTo("range"));
  if (needs("keys")) showKeys(answerTo("keys"));
  if (needs("patterns") && isLog(info)) showPatterns(answerTo("patterns"), info);
  if (needs("clusters", "changes")) showClusters(answerTo("clusters"), answerTo("changes")?.changes);
  if (needs("timeline", "clusters", "changes")) showChanges(outcomes.changes);
  if (needs("clusters", "changes", "pattern", "patterns")) showDetail(outcomes, info);
  showNotices();
}

function restart() {
  asking.abort();
  wake();
}

function layOut(info) {
  document.querySelector("main").hidden = !info.events;
  byId("empty").hidden = info.events > 0;
  byId("overview").hidden = !info.newest;
  byId("keyed").hidden = !info.by.length;
  byId("changed").classList.toggle("wide", !info.by.length);
  byId("log").hidden = !isLog(info);
  showControls(Boolean(info.newest));
}

show("how", `streamcore serve events.csv --state events.sc\n\ncurl ${new URL("v1/events", location)} -H 'Content-Type: application/json' -d '[{"x": 1, "y": 2}]'`);
onView(() => {
  if (!document.activeElement.form) getSelection().removeAllRanges();
  draw();
  restart();
});
addEventListener("resize", () => draw("clusters"));
watchHealth((info, problems) => {
  const isBack = info && !server.isAnswering;
  server = { info: info ?? server.info, isAnswering: Boolean(info), problems };
  if (info) layOut(info);
  if (isBack) wake();
  showNotices();
});

for (;;) {
  const begun = performance.now();
  const woken = new Promise((resolve) => { wake = resolve; });
  asking = new AbortController();
  if (server.isAnswering && server.info.events && !document.hidden) await refresh(server.info, asking.signal, draw);
  // Resting for as long as the answers took leaves the server half of its time for ingest.
  const rest = Math.min(Math.max(SHORTEST_REST_MS, performance.now() - begun), LONGEST_REST_MS);
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, rest))]);
}
