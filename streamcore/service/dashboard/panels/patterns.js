// A log's patterns: the new ones, and then all. The server searches and pages them, so thousands cost the page nothing.

import { answerTo, statusOf } from "../asking.js";
import { byId, html, show } from "../dom.js";
import { changeBadge } from "../findings.js";
import { counted, estimate, keyText, known, moment, number, sentence } from "../format.js";
import { nothing, present } from "../panel.js";
import { changesInRange, PAGE } from "../questions.js";
import { chosenSpan } from "../range.js";
import { isLog } from "../server.js";
import { allPeriods, iso, seconds } from "../time.js";
import { CLOSED, view } from "../view.js";
import { badge, BLUE, figure, link, small, sparkline, table, template, words } from "../widgets.js";

/** With no range to be new in, a pattern is new if it first came in this last part of the stream. */
const LATEST_PART = 0.1;

/** A time in seconds; or, where events have none, an event's number. */
function newFrom(info) {
  const [oldest, newest] = info.newest ? [seconds(info.oldest), seconds(info.newest)] : [1, info.events];
  const start = info.newest ? chosenSpan(info)?.[0] : info.events + 1 - (view().last_events ?? info.events);
  return start > oldest ? start : Math.ceil(newest - LATEST_PART * (newest - oldest) + 1e-9);
}

const isNew = ({ first_seen: first, seen_exact: isKnown }, info) => isKnown && (info.newest ? seconds(first) : first) >= newFrom(info);

export function levelBadge({ level }) {
  const tone = /^(e|f|crit|alert|panic|severe)/i.test(level) ? "bad" : /^w/i.test(level) ? "warn" : "plain";
  return level && badge(String(level), tone);
}

function patternTable(answer, patterns, info) {
  const changes = changesInRange(answerTo);
  return table("cards", [["Pattern", "words"], info.newest && ["Over time", "name"], "Lines", "First seen"], patterns.map((pattern) => {
    const [opening, { level, ...key }] = [{ ...CLOSED, pattern: pattern.id }, known(pattern.key)];
    return html("tr", { "data-id": pattern.id, "data-view": opening, class: view().pattern === pattern.id && "open" },
      words(isNew(pattern, info) ? badge("new") : changeBadge(changes.find(({ id }) => id === pattern.id)),
        levelBadge({ level }), template(pattern.template), small(keyText(key))),
      pattern.periods && html("td", {}, sparkline(allPeriods(answer, pattern.periods).map(({ rows }) => rows[0]?.count ?? 0), BLUE)),
      html("td", { "data-name": "lines" }, link(opening, figure(estimate(pattern.count, pattern.interval)))),
      html("td", { "data-name": "first seen" }, figure(`${pattern.seen_exact ? "" : "~"}${moment(pattern.first_seen)}`)));
  }));
}

const freshIn = (answer, info) => answer.patterns.filter((pattern) => isNew(pattern, info));
const freshSince = (info) => moment(info.newest ? iso(newFrom(info)) : newFrom(info));

/** How many are new, if any are known to be. */
export function freshText(info) {
  const answer = answerTo("fresh");
  const count = answer && freshIn(answer, info).length;
  const isCut = count && count === answer.patterns.length && answer.more > 0;
  return count > 0 && `${isCut ? "at least " : ""}${number(count)} that the log never had before ${freshSince(info)}`;
}

function drawFresh(answer, info) {
  show("fresh-note", freshText(info));
  show("fresh-body", patternTable(answer, freshIn(answer, info), info));
  return freshText(info) ? undefined : nothing(`No pattern here is known to have first come since ${freshSince(info)}.`);
}

function drawPatterns(answer, info) {
  const { patterns, more, searched } = answer;
  const found = counted(patterns.length + more, "pattern");
  show("patterns-note", patterns.length > 0 && (searched ? `${found} found; ${searched.summary}` : found));
  show("patterns-body", patternTable(answer, patterns, info),
    more > 0 && html("p", { class: "more" }, link({ shown: patterns.length + 4 * PAGE }, `Show more of the other ${number(more)}`)));
  if (patterns.length) return undefined;
  return nothing(searched ? `Nothing was found for “${view().search}”. ${sentence(`The server ${searched.summary}`)}` : "There are no lines here.");
}

export function showPatterns(info) {
  present("fresh", isLog(info) && statusOf("fresh"), (answer) => drawFresh(answer, info));
  present("patterns", isLog(info) && statusOf("patterns"), (answer) => drawPatterns(answer, info));
  byId("grouping").hidden = !isLog(info) || Boolean(view().k);
  show("grouping", view().clusters ? link({ clusters: "", cluster: "" }, "Hide the clusters") : link({ clusters: 1 }, "Group alike patterns into clusters"));
}
