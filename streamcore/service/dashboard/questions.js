// The page's questions to the server, and the latest answer to each.

import { get } from "./api.js";
import { hasRange, scope, view } from "./view.js";

const POINTS = 2500;
const RETRY_MS = 2000;
export const PAGE = 50;

/** Each gives its route and parameters, or nothing where it does not apply. Quick ones come first. */
const QUESTIONS = {
  timeline: (info) => info.newest && ["v1/counts", { where: scope().where, every: "auto" }],
  range: (info) => info.newest && hasRange() && ["v1/counts", { ...scope(), changes: true }],
  pattern: (info) => isLog(info) && view().pattern
    && ["v1/patterns", { ...scope(), every: every(info), search: view().pattern, limit: 1, examples: 6 }],
  keys: (info) => info.by.length && ["v1/counts", { ...scope({ withKey: false }), by: info.by.map(quoted).join(), changes: hasRange() }],
  patterns: (info) => isLog(info) && ["v1/patterns", {
    ...scope(), every: info.newest && "auto", search: view().search, sort: view().sort, limit: view().shown ?? PAGE, changes: hasRange() }],
  clusters: (info) => ["v1/clusters", { ...fit(), every: every(info), sort: view().sort, points: POINTS, examples: 6, oddest: 8 }],
  changes: (info) => hasRange() && ["v1/changes", fit()],
};

export const isLog = (info) => info.metric === "tokens";
export const quoted = (field) => (/^[A-Za-z_]\w*$/.test(field) && !/^(in|is|or|and|not|if|for|from|class)$/.test(field) ? field : `\`${field}\``);
const every = (info) => view().every ?? (info.newest && "auto");
const fit = () => ({ ...scope(), k: view().k, method: view().method, half_life: view().half_life });

/** By question: its `answer` or its `error`, and what was `asked` at how many `events`. */
export const outcomes = {};

export const isCurrent = (name, info) => outcomes[name]?.asked === JSON.stringify(QUESTIONS[name](info));

function isDue(name, info) {
  if (!isCurrent(name, info)) return true;
  const { error, events, at } = outcomes[name];
  return error ? performance.now() - at > RETRY_MS : events !== info.events && !view().paused;
}

/** Ask each question whose answer is out of date, and call `onAnswer` after each. */
export async function refresh(info, signal, onAnswer) {
  for (const [name, question] of Object.entries(QUESTIONS)) {
    const request = question(info);
    if (!request && name in outcomes) {
      delete outcomes[name];
      onAnswer(name);
    }
    if (!request || !isDue(name, info)) continue;
    const outcome = await get(...request, signal).then((answer) => ({ answer }), (error) => ({ error }));
    if (signal.aborted) return;
    // After a passing fault the last answer is still the best there is. After a refusal it is not.
    const kept = outcome.error && !(outcome.error.status < 500) && isCurrent(name, info) ? outcomes[name].answer : undefined;
    outcomes[name] = { answer: kept, ...outcome, asked: JSON.stringify(request), events: info.events, at: performance.now() };
    onAnswer(name);
  }
}
