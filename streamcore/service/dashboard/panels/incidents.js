// The stream's incidents, as a list and as marks for a chart.

import { answerTo, statusOf } from "../asking.js";
import { html, show } from "../dom.js";
import { causeText, changeText } from "../findings.js";
import { nothing, present } from "../panel.js";
import { between } from "../range.js";
import { duration, lengthName, lengthText, seconds, spanText, stamp } from "../time.js";
import { filter, view } from "../view.js";
import { badge, small } from "../widgets.js";

export const incidentSpan = ({ since, until }, info) => [seconds(since), seconds(until ?? info.newest)];
export const withinIncident = ({ id, since, until }) => ({ ...between(seconds(since), until && seconds(until)), incident: id });
export const openingOf = (incident) => ({ ...withinIncident(incident), where: "", key: "" });

/** Oldest first. The latest come from an answer of their own, which is quicker and fresher. */
export function knownIncidents() {
  const latest = answerTo("latestIncidents")?.incidents ?? [];
  const earlier = answerTo("allIncidents")?.incidents.filter(({ id, until }) => until && !latest.some((each) => each.id === id)) ?? [];
  return [...earlier, ...latest];
}

export function incidentMarks(info) {
  return knownIncidents().map((incident) => {
    const [since, until] = incidentSpan(incident, info);
    return { since, until, view: openingOf(incident), title: changeText(incident.changes[0]) };
  });
}

function row(incident, info) {
  const [since, until] = incidentSpan(incident, info);
  return html("li", {}, html("button", { type: "button", class: `incident${view().incident === incident.id ? " open" : ""}`, "data-view": openingOf(incident) },
    !incident.until && badge("open", "bad"), html("b", {}, stamp(since)), `, for ${lengthText(until - since)}`,
    small(incident.causes.length ? causeText(incident.causes[0]) : changeText(incident.changes[0]))));
}

function drawIncidents(latest, info) {
  const [incidents, all] = [knownIncidents(), statusOf("allIncidents")];
  const { every, since, until, warnings } = all.answer ?? latest;
  const period = lengthName(duration(every));
  const unknown = !all.answer && (all.state === "loading" ? "Earlier ones are still being looked for…" : `Earlier ones are not known. ${all.text}`);
  show("incidents-note", incidents.length > 0 && all.answer && `${incidents.length} in the whole stream${filter() ? ", whatever the filter" : ""}`);
  show("incidents-body", html("ul", {}, incidents.toReversed().map((incident) => row(incident, info))), unknown && html("p", { class: "note more" }, unknown));
  if (incidents.length || unknown) return { warnings };
  if (since === until) return { ...nothing(`It is too early to tell: each whole ${period} is judged by those before it.`), warnings: [] };
  const end = Math.max(seconds(until), seconds(latest.until));
  return { ...nothing(`There were none from ${spanText(seconds(since), end)}, judged by the ${period}.`), warnings };
}

export function showIncidents(info) {
  present("incidents", info.newest && statusOf("latestIncidents"), (latest) => drawIncidents(latest, info));
}
