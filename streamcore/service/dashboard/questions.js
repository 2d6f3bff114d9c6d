// The page's questions to the server.

import { chartParameters, chosenPeriod, hasRange, rangeParameters } from "./range.js";
import { isLog } from "./server.js";
import { duration, iso, seconds } from "./time.js";
import { allOf, condition, filter, isOthers, quoted, view } from "./view.js";

export const PAGE = 50;
const POINTS = 2000;
const MOST_LINES = 8;
const DAY = 86_400;
const SCOPE = ["last", "last_events", "since", "until", "where", "key"];
const CHART = [...SCOPE, "incident", "every"];
const FIT = ["k", "method", "half_life"];

const scope = () => ({ ...rangeParameters(), where: filter() });
const fit = () => ({ k: view().k, method: view().method, half_life: view().half_life });
const every = (info) => chosenPeriod() ?? (info.newest && "auto");
const dayOf = (info) => Math.floor(seconds(info.newest) / DAY);
const keyFields = (info) => info.by.map(quoted).join();

export const numberFields = (info) => Object.keys(info.fields).filter((name) => info.fields[name] === "number" && !info.by.includes(name));

/** A time taken is what a quantile is most often asked of. A status is a number, but no quantity. */
export function chartedField(info) {
  const names = numberFields(info).filter((name) => !/status|code|port|id$/i.test(name));
  return view().field ?? names.find((name) => /latency|duration|elapsed|delay|_ms$/i.test(name)) ?? names[0];
}

/** A log is read by its patterns, so its clusters are fitted only for whoever asks. */
export const showsClusters = (info) => !isLog(info) || ["clusters", "cluster", "k"].some((name) => view()[name]);

/** With none of these, the page's own comparison is the one that says whether all is well now. */
export const hasOwnComparison = () => [...SCOPE, ...FIT, "against"].some((name) => view()[name]);

/** The keys that changed, and then the largest. */
export function rankedKeys(answer, changes = []) {
  const changed = new Set(changes.map(({ key }) => condition(key)));
  return answer.counts.toSorted((a, b) => changed.has(condition(b.key)) - changed.has(condition(a.key)) || b.count - a.count);
}

function quantiles(info, answerTo) {
  const asked = { ...chartParameters(info), field: chartedField(info), q: view().q ?? 0.99, every: every(info), by: keyFields(info) };
  if (!info.by.length || view().key || info.keys <= MOST_LINES) return ["v1/quantiles", { ...asked, where: filter() }];
  const keys = answerTo("keys") && rankedKeys(answerTo("keys"), answerTo("changes")?.changes).filter(({ key }) => !isOthers(key));
  const chosen = keys?.slice(0, MOST_LINES).map(({ key }) => `(${condition(key)})`).sort().join(" or ");
  return ["v1/quantiles", { ...asked, where: allOf(chosen, filter()), by: chosen && asked.by }];
}

function usual(info, answerTo) {
  const period = chosenPeriod() ?? answerTo("timeline")?.every;
  return period && duration(period) <= duration("1w") && !view().last_events
    && ["v1/usual", { ...chartParameters(info), where: filter(), every: period }];
}

function changes(info) {
  // A range with no start would have nothing before it, so the stream's start stands in and the server says so.
  const { last, last_events, since, until } = view();
  const start = until && !(last || last_events || since) && { since: info.oldest };
  return hasOwnComparison() && ["v1/changes", { ...scope(), ...start, ...fit(), against: view().against ?? "usual" }];
}

/**
 * `ask` gives a question's route and parameters, or nothing where it does not apply. `uses` are the parts
 * of the view that it is about: when one changes, its last answer is no longer true of the page.
 */
export const QUESTIONS = {
  now: { uses: [], ask: () => ["v1/changes", { against: "usual" }] },
  latestIncidents: { uses: [], ask: (info) => info.newest && ["v1/incidents", { since: iso((dayOf(info) - 1) * DAY) }] },
  // Going through a long history is slow, so it is done again only on a new day, or once the stream has grown by a tenth.
  allIncidents: {
    uses: [],
    versionOf: (info) => JSON.stringify([dayOf(info), Math.floor(Math.log(info.events) / Math.log(1.1)), info.lagging.length]),
    ask: (info) => info.newest && ["v1/incidents"],
  },
  rejects: { uses: [], isOfNow: true, ask: () => view().open === "rejects" && ["v1/rejects"] },
  pattern: {
    uses: [...SCOPE, "every", "pattern"],
    ask: (info) => view().pattern && ["v1/patterns", { ...scope(), every: every(info), search: view().pattern, limit: 1, examples: 6 }],
  },
  timeline: { uses: CHART, ask: (info) => info.newest && ["v1/counts", { ...chartParameters(info), where: filter(), every: every(info) }] },
  total: { uses: SCOPE, ask: (info) => info.newest && ["v1/counts", scope()] },
  usual: { uses: CHART, ask: usual },
  keys: {
    uses: SCOPE.filter((name) => name !== "key"),
    ask: (info) => info.by.length && ["v1/counts", { ...rangeParameters(), where: view().where, by: keyFields(info) }],
  },
  fresh: { uses: SCOPE, ask: (info) => isLog(info) && ["v1/patterns", { ...scope(), every: info.newest && "auto", sort: "new", limit: 2 * PAGE }] },
  patterns: {
    uses: [...SCOPE, "search", "sort"],
    ask: (info) => isLog(info)
      && ["v1/patterns", { ...scope(), every: info.newest && "auto", search: view().search, sort: view().sort, limit: view().shown ?? PAGE }],
  },
  changes: { uses: [...SCOPE, ...FIT, "against"], ask: changes },
  quantiles: { uses: [...CHART, "field", "q"], ask: (info, answerTo) => info.newest && chartedField(info) && quantiles(info, answerTo) },
  clusters: {
    uses: [...SCOPE, ...FIT, "every", "sort"],
    ask: (info) => showsClusters(info)
      && ["v1/clusters", { ...scope(), ...fit(), every: every(info), sort: view().sort, points: POINTS, examples: 6, oddest: 8, tree: 256 }],
  },
};

/** Those of the whole stream may be slow, so they are asked beside the others, and a new view does not stop them. */
export const OF_THE_STREAM = ["now", "latestIncidents", "allIncidents"];
export const OF_THE_VIEW = Object.keys(QUESTIONS).filter((name) => !OF_THE_STREAM.includes(name));

/** The comparison whose changes are of the same events as the lists are, if there is one. */
export const changesInRange = (answerTo) => (hasRange() ? answerTo("changes")?.changes ?? [] : []);
