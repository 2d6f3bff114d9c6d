// A panel shows its answer, or says in words why it has none.

import { byId, html, show } from "./dom.js";
import { sentence } from "./format.js";

/** What the banner, or a panel higher up, already says. */
let told = new Set();
export const beginPanels = (warnings) => { told = new Set(warnings); };

/** For `draw` to return, when the answer holds nothing to show. */
export const nothing = (...text) => ({ state: "empty", text });

function attemptTo(draw, answer) {
  try {
    return draw(answer) ?? {};
  } catch (error) {
    reportError(error);
    return nothing("The page could not draw this answer. That is a fault in streamcore.");
  }
}

/** With no `status` it is hidden. `draw` gets the answer, and may return `nothing` or `{ warnings }`. */
export function present(id, status, draw) {
  const panel = byId(id);
  panel.hidden = !status;
  if (!status) return;
  if (!panel.dataset.state) {
    panel.querySelector(".body").before(html("p", { class: "state" }));
    panel.append(html("ul", { class: "notices" }));
  }
  // A chart must be laid out before it is drawn.
  panel.dataset.state = status.state;
  const drawn = status.answer ? attemptTo(draw, status.answer) : {};
  const isEmpty = drawn.state === "empty";
  const warnings = new Set((drawn.warnings ?? status.answer?.warnings ?? []).filter((warning) => !told.has(warning)));
  const text = status.state === "refused" && told.has(status.text) ? "This cannot be answered, for the reason above." : status.text;
  for (const each of [...warnings, status.text]) told.add(each);
  const notices = [...warnings].map((warning) => html("li", {}, sentence(warning)));
  panel.dataset.state = drawn.state ?? status.state;
  panel.ariaBusy = status.state === "loading";
  if (!status.answer) for (const note of panel.querySelectorAll(".title > .note[id]")) show(note);
  show(panel.querySelector(".state"), text, isEmpty && [text && " ", drawn.text, [...warnings].map((each) => ` ${sentence(each)}`)]);
  show(panel.querySelector(".notices"), notices);
}
