// Whether the server answers, and what it says of its stream. Nothing slow shares this loop.

import { attempt } from "./api.js";

const EVERY_MS = 1000;
const PATIENCE_MS = 5000;
let wake = () => {};

/** Its last `info`, and when that came; the `error` while it does not answer; and whether its stream `isStill`. */
export const server = { info: null, answeredAt: null, error: null, isStill: false };
export const isAnswering = () => Boolean(server.info && !server.error);
export const checkServer = () => wake();

/** It changes whenever an answer might. */
export const versionOf = (info) => JSON.stringify([info.events, info.rejected, info.newest, info.lagging]);
export const isLog = (info) => info.metric === "tokens";

export async function watchServer(onNews) {
  for (;;) {
    const woken = new Promise((resolve) => { wake = resolve; });
    const { answer: info, error } = await attempt("v1/info", {}, { signal: AbortSignal.timeout(PATIENCE_MS) });
    // Whoever has lost access must not go on seeing the data, and a new page has none of it.
    if (server.info && [401, 403].includes(error?.status)) location.reload();
    const isStill = Boolean(info && server.info) && versionOf(info) === versionOf(server.info);
    Object.assign(server, { error, isStill }, info && { info, answeredAt: Date.now() / 1000 });
    onNews();
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, EVERY_MS))]);
  }
}
