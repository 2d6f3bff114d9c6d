// One pattern of a log, opened: its history, the values in its slots, and real lines.

import { answerTo, statusOf } from "../asking.js";
import { html } from "../dom.js";
import { counted, estimate, isExact, keyText, known, number, sentence } from "../format.js";
import { nothing } from "../panel.js";
import { levelBadge } from "../panels/patterns.js";
import { changesInRange } from "../questions.js";
import { hasRange, NO_RANGE } from "../range.js";
import { allPeriods } from "../time.js";
import { filter } from "../view.js";
import { BLUE, events, figure, link, small } from "../widgets.js";
import { changeList, part, seen, topValueCards, valueCard } from "./parts.js";

const MOST_VALUES = 6;

const numbered = (text) => html("code", { class: "template" }, text.split("<*>").map((words, place) => [place > 0 && html("mark", {}, `<${place}>`), words]));

function distinctText({ distinct, distinct_interval: [low, high] }) {
  if (distinct !== null) return counted(estimate(distinct, [low, high]), "value");
  return `${number(low)} to ${number(high)} values`;
}

function slotCard(name, slot, lines) {
  if (slot.withheld) return valueCard([html("b", {}, name), html("p", { class: "note" }, `Its values are not counted. ${sentence(slot.withheld)}`)], []);
  const levels = slot.quantiles?.map(({ q, value, interval }) =>
    html("div", {}, small(`p${Math.round(100 * q)} `), figure(value === null ? "withheld" : `${estimate(value, interval)} ${slot.unit ?? ""}`)));
  // Among many numbers that each came a few times, the commonest says nothing.
  const tops = slot.top_values.filter(({ count, interval }) => !levels || (count >= lines / 50 && (isExact(interval) || interval[0] > 0)));
  return valueCard([html("b", {}, name), " ", small(distinctText(slot)), levels],
    tops.slice(0, MOST_VALUES).map(({ value, count, interval }) => [value || "(empty)", count / lines, estimate(count, interval)]));
}

function absent(change) {
  if (!(hasRange() || filter())) return nothing("This pattern is gone: the summary has none with this id. Its lines may have expired.");
  return { lead: [html("p", {}, "This pattern has no lines in this range and filter. ", link({ ...NO_RANGE, where: "", key: "" }, "Look in the whole stream")), changeList(change)] };
}

function partsOf(id, answer, info) {
  const pattern = answer.patterns.find((each) => [each.id, ...each.aliases].includes(id));
  const change = changesInRange(answerTo).find((each) => each.id === (pattern?.id ?? id));
  if (!pattern) return absent(change);
  const { level, ...key } = known(pattern.key);
  const others = Object.fromEntries(Object.entries(pattern.top_values).filter(([name]) => !(name in pattern.origins)));
  const cards = [...pattern.slots.map((slot, place) => slotCard(`<${place + 1}> ${slot.name ?? ""}`, slot, pattern.count)),
    ...Object.entries(pattern.origins).map(([name, values]) => slotCard(name, values, pattern.count)), ...topValueCards(others)];
  const barOf = ({ rows: [row] }) => ({ fill: BLUE, value: row?.count ?? 0, interval: row?.interval ?? [0, pattern.exact ? 0 : null] });
  return {
    lead: [html("p", {}, levelBadge({ level }), numbered(pattern.template), " ", small(keyText(key))),
      html("p", {}, figure(counted(estimate(pattern.count, pattern.interval), "line")), ". ", seen(pattern)), changeList(change)],
    history: pattern.periods && { periods: allPeriods(answer, pattern.periods), barOf, name: "Lines" },
    rest: [cards.length > 0 && part("Its values", html("div", { class: "slots" }, cards)),
      pattern.examples.length ? part("Real lines", events(pattern.examples, info))
        : part("A real line", html("p", { class: "note" }, "None of its lines here is stored, so this one may be from outside the range or the filter."),
          html("div", { class: "event" }, html("code", {}, pattern.example)))],
  };
}

export const patternDetail = (id, info) => ({ title: `Pattern ${id}`, status: statusOf("pattern"), parts: (answer) => partsOf(id, answer, info) });
