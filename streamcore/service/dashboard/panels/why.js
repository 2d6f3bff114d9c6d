// What was unusual and why: in an incident, or in the range against its baseline.

import { answerTo, statusOf } from "../asking.js";
import { html, show } from "../dom.js";
import { causeRow, changeRow } from "../findings.js";
import { counted, moment, number } from "../format.js";
import { nothing, present } from "../panel.js";
import { hasOwnComparison } from "../questions.js";
import { between, hasRange, NO_RANGE } from "../range.js";
import { lengthText, seconds, spanText } from "../time.js";
import { filter, view } from "../view.js";
import { link, small } from "../widgets.js";
import { incidentSpan, knownIncidents, withinIncident } from "./incidents.js";

const FIRST_CHANGES = 4;

/** The view of a range that the server chose. */
export const withinExtent = ({ since, until, first_event: first, last_event: last }) =>
  (since ? between(seconds(since), seconds(until)) : { ...NO_RANGE, last_events: last - first + 1 });

const extentText = ({ since, until, first_event: first, last_event: last }) =>
  (since ? spanText(seconds(since), seconds(until)) : `events ${number(first)} to ${number(last)}`);

function findings({ causes, changes }, setting) {
  const shown = view().changes ? changes.slice(0, 200) : changes.slice(0, FIRST_CHANGES);
  return [
    html("h3", {}, "Causes"),
    causes.length ? html("ul", {}, causes.map((cause) => causeRow(cause, setting))) : small("No value of any stored field accounts for it."),
    changes.length > 0 && [html("h3", {}, "What changed"), html("ul", {}, shown.map((change) => changeRow(change, setting)))],
    changes.length > FIRST_CHANGES && html("p", { class: "more" },
      view().changes ? [changes.length > shown.length && small(`There are ${number(changes.length - shown.length)} more. `), link({ changes: "" }, "Show fewer")]
        : link({ changes: "all" }, `Show ${counted(changes.length - FIRST_CHANGES, "more change")}`))];
}

function drawIncident(incident, info) {
  const [since, until] = incidentSpan(incident, info);
  const ending = !incident.until ? "and still open" : incident.recovered ? "and then as usual" : "and by then the new usual";
  show("why-note", `${spanText(since, until)}: ${lengthText(until - since)}, ${ending}`, filter() && ". It is of all events, whatever the filter");
  show("why-body", findings(incident, { within: withinIncident(incident), extent: incident, baseline: "usually" }));
  return { warnings: [] };
}

function drawComparison(answer) {
  const { changes, causes, comparable, total, range, baseline, drift } = answer;
  if (!baseline) {
    show("why-note");
    return nothing("Nothing was compared.");
  }
  show("why-note", `${extentText(range)}, against ${baseline.usual ? "the usual" : extentText(baseline)}`);
  if (total && !total.after && !total.before) return nothing("No stored event is in the range, or in its baseline.");
  const setting = { within: hasRange() ? {} : withinExtent(range), extent: range, baseline: baseline.usual ? "usually" : "before" };
  const calm = !comparable ? "No change was found, but too few events are stored to rule one out." : baseline.usual ? "Nothing was unusual." : "Nothing changed.";
  show("why-body", changes.length || causes.length ? findings(answer, setting) : [html("p", {}, calm), total && html("ul", { class: "more" }, changeRow(total, setting))],
    drift.length > 0 && html("p", { class: "note more" }, `The events began to differ from those before at ${drift.slice(-3).map(({ time }) => moment(time)).join(", and at ")}.`));
  return undefined;
}

export function showWhy(info) {
  const incident = knownIncidents().find(({ id, until }) => (view().incident ? id === view().incident : !until && !hasOwnComparison()));
  show("why-title", incident ? "The incident" : hasRange() ? "This range" : "The latest events");
  if (incident) return present("why", statusOf(answerTo("latestIncidents") ? "latestIncidents" : "allIncidents"), () => drawIncident(incident, info));
  // Until a linked incident is found, and if it never is, its range says much the same.
  const isLost = view().incident && answerTo("latestIncidents") && answerTo("allIncidents");
  return present("why", statusOf(hasOwnComparison() ? "changes" : "now"), (answer) => {
    const lost = isLost ? ["the summary no longer shows the incident of this link, so its range is compared instead"] : [];
    return { ...drawComparison(answer), warnings: [...lost, ...answer.warnings] };
  });
}
