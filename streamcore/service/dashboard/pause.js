// Holding the page still: at one moment that the server keeps, or while text is selected or a button is down.

import { attempt } from "./api.js";
import { server } from "./server.js";

/** While paused: the server's `moment`, and the `info` of then. `error` is why the last pause failed. */
export const pause = { moment: null, info: null, error: null };
let isPressed = false;

/** What the panels are about. */
export const shownInfo = () => pause.info ?? server.info;

export async function togglePause() {
  if (pause.moment) {
    attempt(`v1/moments/${pause.moment}`, {}, { method: "DELETE" });
    Object.assign(pause, { moment: null, info: null, error: null });
    return;
  }
  const { answer: held, error } = await attempt("v1/moments", {}, { method: "POST" });
  Object.assign(pause, { error }, held && { moment: held.moment, info: { ...server.info, events: held.events, newest: held.newest } });
}

export function isSelecting() {
  const selection = getSelection();
  return !selection.isCollapsed && Boolean(selection.anchorNode?.parentElement?.closest("main, aside"));
}

/** A newer answer would take the selection away, or move what is being clicked. */
export const isHeld = () => isPressed || isSelecting();

addEventListener("pointerdown", ({ button, target }) => { isPressed = button === 0 && !target.closest("select"); });
for (const ending of ["pointerup", "pointercancel", "blur"]) addEventListener(ending, () => setTimeout(() => { isPressed = false; }));
addEventListener("pagehide", () => pause.moment && attempt(`v1/moments/${pause.moment}`, {}, { method: "DELETE", keepalive: true }));
