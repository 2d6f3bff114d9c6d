// The first thing on the page: is anything unusual now? It is always of the whole stream.

import { statusOf } from "../asking.js";
import { byId, html, show } from "../dom.js";
import { causeText, changeText } from "../findings.js";
import { counted, estimate, number, sentence } from "../format.js";
import { pause } from "../pause.js";
import { hasRange } from "../range.js";
import { server } from "../server.js";
import { lengthName, lengthText, seconds, spanText, stamp } from "../time.js";
import { filter, view } from "../view.js";
import { button } from "../widgets.js";
import { incidentSpan, knownIncidents, openingOf } from "./incidents.js";
import { freshText } from "./patterns.js";
import { troubleOf } from "./status.js";
import { withinExtent } from "./why.js";

/** In seconds. A stream whose newest event is older than this, and than a quarter of the range, says nothing of now. */
const RECENT = 900;

/** Why the stream's last range may not be the present, as a tone and a sentence; or nothing. */
function pastness(info, range) {
  const { status, events_per_second: rate } = server.info;
  if (pause.moment) return ["plain", `The page is paused${info.newest ? ` at ${stamp(seconds(info.newest))}` : ""}.`];
  if (troubleOf(server.info)) return ["warn", "The stream is not being read whole, so nothing is known of the time since."];
  const recent = Math.max(RECENT, range?.since ? (seconds(range.until) - seconds(range.since)) / 4 : 0);
  if (seconds(info.newest) - seconds(range?.until) > recent) return ["plain", "Later events have come, and are being checked."];
  const age = Date.now() / 1000 - seconds(info.newest);
  if (!(age > recent)) return null;
  const told = `The newest event is ${lengthText(age)} old`;
  if (rate > 0) return ["plain", `${told}, and more are being read.`];
  return status === "reading" ? ["warn", `${told}, and the source has given nothing since.`] : ["plain", `${told}.`];
}

function ofIncident(incident, isPast) {
  const [[first], [cause]] = [incident.changes, incident.causes];
  return {
    tone: "bad",
    headline: `${isPast ? "The latest events are in an incident, open" : "An incident has been open"} since ${stamp(seconds(incident.since))}`,
    lines: [cause ? `The likeliest cause is ${causeText(cause)}.` : `${changeText(first)}.`],
    action: view().incident !== incident.id && button("primary", openingOf(incident), "Open the incident"),
  };
}

function ofComparison({ changes, causes, total, comparable, range, baseline, warnings }, isPast) {
  const length = range.since ? lengthName(seconds(range.until) - seconds(range.since))
    : counted(range.last_event - range.first_event + 1, "event");
  const latest = isPast && range.until ? `the ${length} to ${stamp(Math.ceil(seconds(range.until) / 60) * 60)}` : `the last ${length}`;
  const isUsual = baseline?.usual;
  const against = isUsual ? "" : ` It is compared with the ${range.since ? "time" : "events"} before, since ${range.since ? "such a range has no usual yet" : "the usual needs times"}.`;
  if (changes.length) {
    return {
      tone: "warn",
      headline: `Something ${isUsual ? `${isPast ? "was" : "is"} unusual` : "changed"} in ${latest}`,
      lines: [`${changeText(changes[0])}.`, changes.length > 1 && ` There ${changes.length > 2 ? "are" : "is"} ${counted(changes.length - 1, "more change")}.`,
        causes[0] && ` One cause is ${causeText(causes[0])}.`, against],
      action: button("primary", { ...withinExtent(range), where: "", key: "" }, "Look at it"),
    };
  }
  if (!comparable) return { tone: "plain", headline: `It is not known whether ${latest} ${isPast ? "was" : "is"} unusual`, lines: warnings.map((each) => `${sentence(each)} `) };
  const count = `${counted(estimate(total.after, total.after_interval), "event")}${isUsual ? `, where ${total.before_interval.map(number).join(" to ")} is usual` : ""}`;
  return { tone: "good", headline: `Nothing ${isUsual ? `${isPast ? "was" : "is"} unusual` : "changed"} in ${latest}`, lines: [`It had ${count}.`, against] };
}

function ofNoAnswer({ state, text }) {
  if (state === "loading") return { tone: "plain", headline: "Checking whether anything is unusual…", lines: [] };
  if (state === "empty") return { tone: "plain", headline: "It is too early to say what is unusual", lines: [text] };
  return { tone: "plain", headline: "It is not known whether anything is unusual", lines: [text] };
}

export function showVerdict(info) {
  const [now, listed] = [statusOf("now"), statusOf("latestIncidents")];
  const latest = listed.state === "ready" ? knownIncidents().at(-1) : undefined;
  const past = now.state === "ready" || latest ? pastness(info, now.answer?.range) : null;
  const isOpen = latest && !latest.until;
  const found = isOpen ? ofIncident(latest, past) : now.state === "ready" ? ofComparison(now.answer, past) : ofNoAnswer(now);
  const hasRecovered = isOpen && now.answer?.comparable && !now.answer.changes.length
    && latest.changes.every(({ until }) => seconds(until) <= seconds(now.answer.range.since));
  const fresh = !(hasRange() || filter()) && freshText(info);
  const earlier = latest && !isOpen;
  // An incident may be open though the last range looks calm, so green waits for both.
  const unsure = info.newest && listed.state !== "ready" && now.state === "ready"
    && `Whether an incident is open is ${listed.state === "loading" ? "still being checked" : "not known"}.`;
  const asides = [unsure, hasRecovered && "The latest events look usual again, and it closes once that has lasted.", past?.[1],
    fresh && `Its patterns include ${fresh}.`,
    earlier && `The latest incident was ${spanText(...incidentSpan(latest, info))}.`, filter() && "This is of the whole stream, whatever the filter."];
  byId("verdict").className = `card ${found.tone === "good" && (past || unsure) ? past?.[0] ?? "plain" : found.tone}`;
  byId("verdict").dataset.state = isOpen ? "ready" : now.state;
  show("verdict", html("div", {}, html("h2", {}, found.headline), html("p", {}, found.lines), html("p", { class: "note" }, asides.filter(Boolean).join(" "))),
    found.action || (earlier && view().incident !== latest.id && button("", openingOf(latest), "Open the latest incident")));
  document.title = `${found.tone === "bad" ? "Incident · " : ""}streamcore`;
}
