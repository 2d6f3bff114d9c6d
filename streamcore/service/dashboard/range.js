// The range of the view: as parameters, as times within the stream, and with room around it for a chart.

import { counted } from "./format.js";
import { allPeriods, duration, iso, lengthName, seconds, spanText, stamp } from "./time.js";
import { view } from "./view.js";

/** To merge into a view: the whole stream. */
export const NO_RANGE = { last: "", last_events: "", since: "", until: "", incident: "" };
/** Each is a whole number of those before it, so a chart that is cut at one begins and ends with whole periods. */
const STEPS = [1, 5, 15, 60, 300, 900, 3600, 10_800, 21_600, 86_400];
const AROUND_AN_INCIDENT = 12 * 3600;

export const between = (since, until) => ({ ...NO_RANGE, since: iso(since), until: until ? iso(until) : "" });
export const chosenPeriod = () => (view().every === "auto" ? undefined : view().every);
export const hasRange = () => ["last", "last_events", "since", "until"].some((name) => view()[name]);

/** A time that the page cannot read goes as it is, and the server reads it or says why not. */
const zoned = (time) => (Number.isNaN(seconds(time)) ? time : iso(seconds(time)));

export function rangeParameters() {
  const { last, last_events, since, until } = view();
  if (!(last && until)) return { last, last_events, since: zoned(since), until: zoned(until) };
  const start = seconds(until) - duration(last);
  return Number.isNaN(start) ? { last, last_events, since: zoned(since), now: zoned(until) }
    : { last_events, since: iso(seconds(since) > start ? seconds(since) : start), until: zoned(until) };
}

export const streamSpan = (info) => [seconds(info.oldest), seconds(info.newest)];

/** In seconds, with an infinite end where it has none; or null, if it is not a range of time that the page can read. */
export function askedSpan(info) {
  const { last, last_events, since, until, now } = rangeParameters();
  const start = Math.max(since ? seconds(since) : -Infinity, last ? seconds(info.newest) - duration(last) : -Infinity);
  const end = until ? seconds(until) : Infinity;
  return hasRange() && info.newest && !last_events && !now && start < end ? [start, end] : null;
}

/** The part of that which the stream has, or null. */
export function chosenSpan(info) {
  const [asked, [oldest, newest]] = [askedSpan(info), streamSpan(info)];
  return asked && asked[0] <= newest && asked[1] > oldest ? [Math.max(asked[0], oldest), Math.min(asked[1], newest + 0.001)] : null;
}

/** The chosen span with at least its own length on each side. An end is null where it passes the stream's. */
function widened(info, least) {
  const [[start, end], [oldest, newest]] = [chosenSpan(info), streamSpan(info)];
  const room = Math.max(end - start, least, 1);
  const step = STEPS.findLast((each) => each <= room / 2) ?? 1;
  const [since, until] = [Math.floor((start - room) / step) * step, Math.ceil((end + room) / step) * step];
  return [since > oldest ? since : null, until < newest ? until : null];
}

/** A chart shows the range with some of the stream on each side, so that it can be seen to stand out. */
export function chartParameters(info) {
  if (!chosenSpan(info)) return rangeParameters();
  const [since, until] = widened(info, view().incident ? AROUND_AN_INCIDENT : 0);
  return { since: since && iso(since), until: until && iso(until) };
}

/** A chart's periods. The server says what span they cover only if it chose their length. */
export function chartPeriods(answer, rows, info) {
  const asked = chosenSpan(info) || !hasRange() ? chartParameters(info) : null;
  const own = asked && { since: asked.since ?? info.oldest, until: asked.until ?? iso(seconds(info.newest) + 1) };
  const { since, until } = answer.since ? answer : own ?? {};
  return allPeriods({ since: !view().last_events && since, until, every: chosenPeriod() ?? answer.every }, rows);
}

export function zoomedOut(info) {
  const [since, until] = chosenSpan(info) ? widened(info, 0) : [];
  return { ...NO_RANGE, since: since ? iso(since) : "", until: until ? iso(until) : "" };
}

export function rangeName() {
  const { last, last_events, since, until } = view();
  const [start, end] = [since, until].map((time) => time && (Number.isNaN(seconds(time)) ? time : stamp(seconds(time))));
  const length = last && (duration(last) > 0 ? lengthName(duration(last)) : last);
  if (last_events) return `Last ${counted(Number(last_events) || last_events, "event")}`;
  if (last) return until ? `Last ${length} to ${end}` : `Last ${length}`;
  if (seconds(since) < seconds(until)) return spanText(seconds(since), seconds(until));
  return [since && `From ${start}`, until && `${since ? "to" : "Up to"} ${end}`].filter(Boolean).join(" ") || "Whole stream";
}
