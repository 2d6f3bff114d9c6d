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

export function incidentMarks(info) {
  return (answerTo("incidents")?.incidents ?? []).map((incident) => {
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

export function showIncidents(info) {
  present("incidents", info.newest && statusOf("incidents"), ({ incidents, every, since, until }) => {
    const period = lengthName(duration(every));
    show("incidents-note", incidents.length > 0 && `${incidents.length} in the whole stream${filter() ? ", whatever the filter" : ""}`);
    show("incidents-body", html("ul", {}, incidents.toReversed().map((incident) => row(incident, info))));
    if (since === until) return { ...nothing(`It is too early to tell: each whole ${period} is judged by those before it.`), warnings: [] };
    return incidents.length ? undefined : nothing(`There were none from ${spanText(seconds(since), seconds(until))}, judged by the ${period}.`);
  });
}
