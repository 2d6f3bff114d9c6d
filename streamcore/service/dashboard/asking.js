// Keeping each question's answer up to date, and knowing how far it can be trusted.

import { attempt } from "./api.js";
import { sentence } from "./format.js";
import { isHeld, pause, shownInfo } from "./pause.js";
import { QUESTIONS } from "./questions.js";
import { isAnswering, server, versionOf } from "./server.js";
import { clock } from "./time.js";
import { view } from "./view.js";

const TICK_MS = 250;
/** In seconds. An answer rests for a multiple of the time that it took, so that the server is mostly left to ingest. */
const [SHORTEST_REST, LONGEST_REST, REST_FACTOR, STALE_AFTER] = [2, 30, 10, 60];

/** By question: its `answer` or `error`; its `subject`, `request` and `version`; when it came, and how long it `took`. */
const outcomes = {};
const now = () => Date.now() / 1000;

const infoFor = (name) => (QUESTIONS[name].isOfNow ? server.info : shownInfo());
const momentFor = (name) => (QUESTIONS[name].isOfNow ? null : pause.moment);
const versionFor = (name) => (QUESTIONS[name].versionOf ?? versionOf)(infoFor(name));
const subjectOf = (name) => JSON.stringify([momentFor(name), ...QUESTIONS[name].uses.map((part) => view()[part])]);
const current = (name) => (outcomes[name]?.subject === subjectOf(name) ? outcomes[name] : undefined);

export const answerTo = (name) => current(name)?.answer;
export const requestFor = (name) => ((infoFor(name).events || QUESTIONS[name].isOfNow) && QUESTIONS[name].ask(infoFor(name), answerTo)) || null;

/** Its `state` is loading, ready, stale, empty, refused or unreachable. Only a ready or a stale one has an `answer`. */
export function statusOf(name) {
  const { answer, error, at, answeredAt, took, version } = current(name) ?? {};
  if (error?.status === 404) return { state: "empty", text: sentence(error.message) };
  if (error?.status === 410) return { state: "refused", text: "The server no longer holds the moment at which you paused. Resume to go on." };
  if (error?.status < 500) return { state: "refused", text: `This cannot be answered. ${sentence(error.message)}` };
  const fault = !isAnswering() || (error && !error.status) ? "The server does not answer."
    : error && `The server could not answer, and will be asked again. ${sentence(error.message)}`;
  if (!answer) return fault ? { state: "unreachable", text: fault } : { state: "loading", text: "Loading…" };
  const isOld = version !== versionFor(name) && now() - at > STALE_AFTER + 3 * took && !isHeld();
  if (!(fault || isOld)) return { state: "ready", answer };
  return { state: "stale", answer, text: `This is from ${clock(answeredAt)} UTC. ${fault || "A newer answer is on its way."}` };
}

function isDue(name, request) {
  const outcome = current(name);
  if (!outcome) return true;
  if (isHeld()) return false;
  const age = now() - outcome.at;
  if (outcome.error && !(outcome.error.status < 500)) return age > SHORTEST_REST;
  if (outcome.version === versionFor(name)) return outcome.request !== JSON.stringify(request);
  return server.isStill || age > Math.min(Math.max(SHORTEST_REST, REST_FACTOR * outcome.took), Math.max(LONGEST_REST, outcome.took));
}

async function ask(name, request, signal) {
  const [subject, version, begun, [path, parameters]] = [subjectOf(name), versionFor(name), now(), request];
  const { answer, error } = await attempt(path, { ...parameters, moment: momentFor(name) }, { signal });
  const last = current(name);
  if (signal.aborted || (last && isHeld())) return;
  // After a passing fault the last answer is still the best there is. After a refusal it is not.
  const kept = error && !(error.status < 500) ? { answer: last?.answer, answeredAt: last?.answeredAt } : { answer, answeredAt: now() };
  outcomes[name] = { ...kept, error, subject, version, request: JSON.stringify(request), at: now(), took: now() - begun };
}

/** Asks these questions one at a time, for as long as the page is open. It gives a function to call when the view changes. */
export function keepAsking(names, onAnswer) {
  let [inHand, wake] = [null, () => {}];

  function next() {
    const due = isAnswering() && !document.hidden ? names.filter((name) => requestFor(name) && isDue(name, requestFor(name))) : [];
    // What has no answer comes before what only has an old one.
    return due.find((name) => !current(name)) ?? due.sort((a, b) => outcomes[a].at - outcomes[b].at)[0];
  }

  (async () => {
    for (;;) {
      const name = next();
      const isRefresh = !name || current(name);
      if (name) {
        inHand = { name, subject: subjectOf(name), isRefresh, controller: new AbortController() };
        await ask(name, requestFor(name), inHand.controller.signal);
        onAnswer();
      }
      const wasStopped = inHand?.controller.signal.aborted;
      inHand = null;
      if (isRefresh && !wasStopped) await new Promise((resolve) => { wake = resolve; setTimeout(resolve, TICK_MS); });
    }
  })();

  return () => {
    const isWanted = inHand && inHand.subject === subjectOf(inHand.name) && !(inHand.isRefresh && next() && !current(next()));
    if (!isWanted) inHand?.controller.abort();
    wake();
  };
}
