// Joins the parts: the view says what to ask, and each answer is drawn as it comes.

import { keepAsking } from "./asking.js";
import { showControls } from "./controls.js";
import { showDrawer } from "./details/drawer.js";
import { byId } from "./dom.js";
import { beginPanels } from "./panel.js";
import { showClusters } from "./panels/clusters.js";
import { showEmpty } from "./panels/empty.js";
import { showIncidents } from "./panels/incidents.js";
import { showKeys } from "./panels/keys.js";
import { showPatterns } from "./panels/patterns.js";
import { showQuantiles } from "./panels/quantiles.js";
import { showStatus } from "./panels/status.js";
import { showTimeline } from "./panels/timeline.js";
import { showVerdict } from "./panels/verdict.js";
import { showWhy } from "./panels/why.js";
import { shownInfo, togglePause } from "./pause.js";
import { OF_THE_STREAM, OF_THE_VIEW } from "./questions.js";
import { server, watchServer } from "./server.js";
import { onView } from "./view.js";

const PANELS = [showControls, showVerdict, showTimeline, showWhy, showIncidents, showQuantiles, showKeys, showPatterns, showClusters];

/** A fault in one part must not stop the others, nor the asking. */
function apart(showPart, info) {
  try {
    showPart(info);
  } catch (error) {
    reportError(error);
  }
}

function draw() {
  const info = shownInfo();
  showStatus();
  if (!info) return;
  document.querySelector("main").hidden = !info.events;
  byId("toolbar").hidden = !info.events;
  beginPanels(server.info.warnings);
  apart(showEmpty, info);
  if (info.events) for (const showPanel of PANELS) apart(showPanel, info);
  beginPanels([]); // The drawer may cover all that the page says.
  apart(showDrawer, info);
}

const askers = [OF_THE_STREAM, OF_THE_VIEW].map((names) => keepAsking(names, draw));

function askAnew() {
  draw();
  for (const rethink of askers) rethink();
}

onView(() => {
  if (!document.activeElement.form) getSelection().removeAllRanges();
  askAnew();
});
byId("pause").addEventListener("click", async ({ target }) => {
  target.disabled = true;
  await togglePause();
  target.disabled = false;
  target.focus();
  askAnew();
});
document.addEventListener("selectionchange", showStatus);
watchServer(askAnew);
