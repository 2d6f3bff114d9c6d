import { drawScatter, drawTimeline } from "./charts.js";
import { setList } from "./dom.js";
import { showChanges, showClusters, showHealth, showStatus } from "./panels.js";

const REFRESH_MS = 1000;
const POINTS = 2500;
const MOST_BARS = 80;
const PERIODS = { "1s": 1, "10s": 10, "1m": 60, "10m": 600, "1h": 3600, "6h": 21600, "1d": 86400,
  "1w": 604800, month: 2.6e6, year: 3.2e7, "100y": 3.2e9 };
const UNITS = { s: 1, m: 60, h: 3600, d: 86400, w: 604800 };

const controls = document.getElementById("controls");
const login = document.getElementById("login");
let shown = { key: null, answer: null, problem: null };
let wake = () => {};

async function get(path, parameters = {}) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { headers });
  login.hidden = response.status !== 401;
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.detail), { status: response.status });
  return body;
}

const settings = () => Object.fromEntries([...new FormData(controls)].map(([k, v]) => [k, v.trim()]).filter(([, v]) => v));

function periodFor({ last, since, until }, info) {
  const [, amount, unit] = /^([\d.]+) ?([smhdw])$/.exec(last ?? "") ?? [];
  const seconds = (time) => Date.parse(time) / 1000;
  const held = seconds(info.newest) - seconds(info.oldest);
  const span = Math.min(held, amount * UNITS[unit] || seconds(until ?? info.newest) - seconds(since) || held);
  return Object.keys(PERIODS).find((name) => span / PERIODS[name] <= MOST_BARS);
}

function draw() {
  if (!shown.answer) return;
  const { projection, periods, clusters } = shown.answer;
  drawScatter(document.getElementById("scatter"), projection);
  drawTimeline(document.getElementById("timeline"), periods, clusters.map(({ id }) => id));
}

async function ask(key, info) {
  const { paused, every, sort, ...question } = settings();
  const period = info.newest ? { every: every ?? periodFor(question, info) } : {};
  try {
    const answer = await get("v1/clusters", { ...question, ...period, sort: sort ?? "weight", points: POINTS });
    shown = { key, answer, problem: null };
    showClusters(answer);
    draw();
  } catch (error) {
    // A busy or absent server is asked again. A refused question would only be refused again.
    shown = { ...shown, key: error.status < 500 ? key : null, problem: error.message };
  }
  setList("warnings", shown.problem ? [] : shown.answer.warnings);
  document.querySelector("main").classList.toggle("stale", Boolean(shown.problem));
  const changes = question.last || question.last_events || question.since
    ? await get("v1/changes", question).then(
      (body) => (body.comparable || body.changes.length ? body.changes : "The samples are too thin to tell."),
      (error) => error.message)
    : "Choose a range, such as the last hour, to compare it with the one before.";
  showChanges(changes, info.drift);
}

async function refresh() {
  let info;
  try {
    info = await get("v1/info");
  } catch (error) {
    showStatus(error.status === 401 ? "locked" : "unreachable", true);
    setList("problems", [error.status === 401 ? "This server needs its token." : "The server does not answer."]);
    return;
  }
  showHealth(info);
  for (const label of controls.querySelectorAll("[data-timed]")) label.hidden = info.events > 0 && !info.newest;
  const key = JSON.stringify([settings(), settings().paused ?? info.events]);
  if (key !== shown.key) await ask(key, info);
  setList("problems", [...info.problems, ...(shown.problem ? [shown.problem] : [])]);
}

function readUrl() {
  const parameters = new URLSearchParams(location.search);
  for (const field of controls.elements) {
    if (field.type === "checkbox") field.checked = parameters.has(field.name);
    else field.value = parameters.get(field.name) ?? "";
  }
  wake();
}

controls.addEventListener("change", () => {
  history.pushState(null, "", `?${new URLSearchParams(settings())}`);
  wake();
});
controls.addEventListener("submit", (event) => event.preventDefault());
login.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", login.elements.token.value.trim());
  wake();
});
addEventListener("popstate", readUrl);
addEventListener("resize", draw);

readUrl();
for (;;) {
  const begun = performance.now();
  const woken = new Promise((resolve) => { wake = resolve; });
  if (!document.hidden) await refresh();
  // Resting for as long as the answer took leaves the server at least half of its time for ingest.
  const rest = Math.max(REFRESH_MS, performance.now() - begun);
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, rest))]);
}
