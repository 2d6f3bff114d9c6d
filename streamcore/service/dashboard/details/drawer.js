// The drawer, which holds one opened thing above the page, so that the page keeps its place.

import { Chart, paintBars, upTo } from "../chart.js";
import { byId, controlFor, show } from "../dom.js";
import { estimate } from "../format.js";
import { present } from "../panel.js";
import { CLOSED, onView, setView, view } from "../view.js";
import { clusterDetail } from "./cluster.js";
import { healthDetail, rejectsDetail } from "./health.js";
import { patternDetail } from "./pattern.js";

const chart = new Chart("drawer-chart", 130);
const opened = () => view().cluster ?? view().pattern ?? view().open;
let [shown, opener] = [undefined, null];

function detailFor(info) {
  if (view().open) return view().open === "rejects" ? rejectsDetail() : healthDetail();
  if (!info.events) return null;
  return view().cluster ? clusterDetail(view().cluster, info) : view().pattern && patternDetail(view().pattern, info);
}

function drawHistory({ periods, barOf, name }) {
  chart.draw({
    periods,
    heights: upTo(periods.map(barOf).map(({ value, interval }) => interval[1] ?? value)),
    paint: (ctx, x, y) => paintBars(ctx, x, y, periods, (period) => [barOf(period)]),
    tell: (place) => [barOf(periods[place])].map(({ fill, value, interval }) => [fill, name, estimate(value, interval)]),
  });
}

/** A detail has a `title` and a `status`. Its `parts(answer)` are a `lead`, a `history` and the `rest`; or `nothing`. */
export function showDrawer(info) {
  const detail = detailFor(info);
  show("drawer-title", detail?.title);
  present("drawer", detail?.status, (answer) => {
    const parts = detail.parts(answer);
    show("drawer-lead", parts.lead);
    show("drawer-rest", parts.rest);
    byId("drawer-chart").hidden = !parts.history?.periods.length;
    if (parts.history) drawHistory(parts.history);
    return parts;
  });
  if (opened() === shown || (opened() && !detail)) return;
  // The keyboard goes to what was opened, and comes back to what opened it.
  shown = opened();
  byId("drawer").scrollTop = 0;
  (shown ? byId("drawer") : opener?.())?.focus({ preventScroll: true });
}

onView(() => {
  const [active, panel] = [document.activeElement, document.activeElement.closest("section, header")];
  if (opened() && opened() !== shown && panel) {
    const leadsTo = active.dataset.view;
    opener = () => (leadsTo ? controlFor(leadsTo, panel) : active);
  }
});
byId("close").addEventListener("click", () => setView(CLOSED));
addEventListener("keydown", ({ key, target }) => key === "Escape" && !target.closest(".menu, form") && setView(CLOSED));
