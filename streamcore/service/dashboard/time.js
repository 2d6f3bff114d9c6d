// Times and durations. The page keeps them in seconds, and shows them in UTC.

const UNITS = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86400, w: 604800 };
const LONGEST = 1000 * 365 * UNITS.d;
const NAMED = [["year", 31_557_600], ["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];

/** A time that names no zone is in UTC. It is NaN unless it is a real one, written as ISO 8601 has it. */
export function seconds(time) {
  const [, day, clock = "00:00", zone = "Z"] = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+))?(Z|[+-][\d:]+)?$/.exec(time) ?? [];
  return new Date(day).toJSON()?.startsWith(day) ? Date.parse(`${day}T${clock}${zone}`) / 1000 : NaN;
}

export const iso = (time) => new Date(Math.round(time * 1000)).toISOString().replace(".000Z", "Z");
export const clock = (time) => iso(time).slice(11, 19);
export const fullStamp = (time) => iso(time).slice(0, 19).replace("T", " ");
export const stamp = (time) => fullStamp(time).replace(/:00$/, "");

export function spanText(since, until) {
  const [from, to] = [stamp(since), stamp(until)];
  return `${from} to ${from.slice(0, 10) === to.slice(0, 10) ? to.slice(11) : to}`;
}

/** Of a text such as `90m` or `1 hour 30 minutes`. It is NaN for any other, and for one that has no fixed length. */
export function duration(text) {
  const parts = /^[\w. ]+$/.test(text) ? [...text.toLowerCase().matchAll(/([\d.]*) ?(mo|ms|[a-z])[a-z]*/g)] : [];
  const length = parts.length ? parts.reduce((sum, [, count, name]) => sum + (count || 1) * UNITS[name], 0) : Number(text);
  return length > 0 && length < LONGEST ? length : NaN;
}

/** As in `2 hours 6 minutes`. It is rounded to two units, or to one if it is long in that. */
export function lengthText(length) {
  const place = NAMED.findIndex(([, unit], at) => length >= 0.99 * unit || at === NAMED.length - 1);
  const [[name, unit], [smallName, smallUnit] = []] = NAMED.slice(place);
  const step = smallUnit && name !== "year" && length < 10 * unit ? smallUnit : unit;
  const rounded = Math.round(length / step) * step;
  const spelt = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;
  return [rounded >= unit || !rounded ? spelt(Math.floor(rounded / unit), name) : "", rounded % unit ? spelt((rounded % unit) / smallUnit, smallName) : ""].join(" ").trim();
}

/** To follow "the last", as in `hour` or `3 days`. */
export const lengthName = (length) => lengthText(length).replace(/^1 (\w+)$/, "$1");

/** The start of the next period, for an `every` that the server has accepted. */
function periodAfter(start, every) {
  const [, amount, unit] = /^(\d*) ?(mo|y)/.exec(every.toLowerCase()) ?? [];
  if (!unit) return start + duration(every);
  // A local month may begin on the last day of UTC's month before.
  const middle = new Date((start + 14 * UNITS.d) * 1000);
  return middle.setUTCMonth(middle.getUTCMonth() + (amount || 1) * (unit === "y" ? 12 : 1)) / 1000 - 14 * UNITS.d;
}

/**
 * Every period from `since` to `until`, each with the `rows` that begin with it. The server leaves empty
 * ones out, and its days follow the summary's own clocks, so a gap is filled from the period before it.
 */
export function allPeriods({ since, until, every }, rows) {
  const found = Map.groupBy(rows, ({ start }) => seconds(start));
  const starts = [...found.keys()].sort((a, b) => a - b);
  if (!starts.length) return [];
  const length = periodAfter(starts[0], every) - starts[0];
  const [first, last] = [since ? seconds(since) : starts[0], until ? seconds(until) : periodAfter(starts.at(-1), every)];
  const isFilled = length <= UNITS.w && (last - first) / length < 10_000;
  if (isFilled && starts[0] > first) starts.unshift(starts[0] - Math.ceil((starts[0] - first) / length) * length);
  // Where an end is not given, nothing says that its period is whole.
  const isOpen = (start) => (!since && start === starts[0]) || (!until && start === starts.at(-1));
  const periods = [];
  starts.forEach((known, place) => {
    const limit = place + 1 < starts.length ? starts[place + 1] - length / 2 : last;
    let start = known;
    do {
      // A local day is an hour shorter or longer when the clocks change.
      const end = [starts[place + 1], periodAfter(start, every)].find((each) => Math.abs(each - periodAfter(start, every)) < length / 10);
      periods.push({ start, end, isPartial: Math.max(first - start, end - last) > length / 50 || isOpen(start), rows: found.get(start) ?? [] });
      start = end;
    } while (isFilled && start < limit);
  });
  return periods;
}
