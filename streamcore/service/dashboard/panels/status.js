// The state of the server and its stream, in the header; and what is wrong with either, in a banner.

import { hasToken, setToken } from "../api.js";
import { byId, html, show } from "../dom.js";
import { number, sentence } from "../format.js";
import { isSelecting, pause } from "../pause.js";
import { checkServer, server } from "../server.js";
import { clock, seconds } from "../time.js";
import { CLOSED, setView } from "../view.js";
import { button } from "../widgets.js";

const ACTIVITIES = { reading: "Following", finished: "Finished", idle: "Idle" };
const LIVE_SECONDS = 900;

/** What keeps the stream from being read whole, as a word and a tone; or nothing. */
export function troubleOf({ status, lagging }) {
  return { failed: ["Source failed", "bad"], waiting: ["Waiting", "warn"] }[status] ?? (lagging.length ? ["Shard behind", "warn"] : null);
}

/** Each is a tone, a heading and a sentence. */
export const problemsOf = ({ status, problems, warnings }) => [
  ...problems.map((text) => (status === "failed" ? ["bad", "Reading has stopped.", text] : ["warn", "The server is waiting.", text])),
  ...warnings.map((text) => ["warn", "", text])];

function unanswered({ error, answeredAt }) {
  if (error.status === 401) return ["Locked", hasToken() ? "That token was refused. Enter it again." : "This server needs its token."];
  if (error.status < 500) return ["Refused", sentence(error.message)];
  const since = answeredAt ? ` It last did at ${clock(answeredAt)} UTC.` : "";
  return [error.name === "TimeoutError" ? "Stale" : "Unreachable", `The server does not answer.${since}`];
}

function wordFor(info) {
  if (pause.moment) return ["Paused", "warn"];
  if (isSelecting()) return ["Paused while text is selected", "warn"];
  const isLive = info.events_per_second > 0 || (info.status === "reading" && Date.now() / 1000 - seconds(info.newest) < LIVE_SECONDS);
  return troubleOf(info) ?? (isLive ? ["Live", "good"] : [ACTIVITIES[info.status], "plain"]);
}

export function showStatus() {
  const { info, error } = server;
  if (!(info || error)) return;
  const [word, tone] = error ? [unanswered(server)[0], "bad"] : wordFor(info);
  const problems = error ? [["bad", "", unanswered(server)[1]]] : problemsOf(info);
  if (pause.error) problems.push(["bad", "The page could not be paused.", pause.error.message]);
  byId("status").className = tone;
  show("status", word);
  show("pause", pause.moment ? "Resume" : "Pause");
  show("rejected", info?.rejected && button("pill warn", { ...CLOSED, open: "rejects" }, `${number(info.rejected)} rejected`));
  show("problems", problems.map(([kind, heading, text]) => html("li", { class: kind }, heading && html("b", {}, `${heading} `), sentence(text))));
  if (!error || error.status === 401) byId("login").hidden = !error;
}

byId("status").addEventListener("click", () => setView({ ...CLOSED, open: "health" }));
byId("login").addEventListener("submit", ({ target }) => {
  setToken(target.elements.token.value);
  target.reset();
  checkServer();
});
