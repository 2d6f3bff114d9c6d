// How the stream is doing, and why records were rejected.

import { statusOf } from "../asking.js";
import { html } from "../dom.js";
import { compact, counted, moment, number, sentence } from "../format.js";
import { nothing } from "../panel.js";
import { problemsOf } from "../panels/status.js";
import { isAnswering, server } from "../server.js";
import { clock, lengthText } from "../time.js";
import { fields, link } from "../widgets.js";
import { part } from "./parts.js";

const ACTIVITIES = {
  reading: "The server is reading its sources.", finished: "The server has read its sources to the end.",
  idle: "The server reads no source. It shows what is posted to it, or what another process saves.",
};

function facts(info) {
  const age = info.checkpoint_age_seconds;
  const rows = {
    Sources: info.sources.map((source) => html("div", {}, source)),
    Shard: info.shard,
    Events: number(info.events),
    "Events a second": compact(Math.round(info.events_per_second)),
    "Yet to be read": info.lag !== null && counted(info.lag, "message"),
    Rejected: info.rejected ? link({ open: "rejects" }, counted(info.rejected, "record")) : "none",
    "Left out by its filter": info.filtered > 0 && counted(info.filtered, "record"),
    "Oldest event": info.oldest && moment(info.oldest),
    "Newest event": info.newest && moment(info.newest),
    "Last saved": age === null ? "not yet" : `${lengthText(age)} ago`,
    Summary: `${(info.nbytes / 1e6).toFixed(1)} MB, with ${counted(info.stored_events, "stored event")}`,
    History: info.history && counted(info.segments, "segment"),
    Features: info.features.slice(0, 20).join(", ") + (info.features.length > 20 ? `, and ${number(info.features.length - 20)} more` : ""),
  };
  return html("dl", { class: "facts" }, Object.entries(rows).filter(([, value]) => value && value.length !== 0)
    .map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

export function healthDetail() {
  const stale = { state: "stale", text: `This is from ${clock(server.answeredAt)} UTC. The server does not answer.` };
  const parts = (info) => ({
    lead: [ACTIVITIES[info.status], ...problemsOf(info).map(([, heading, text]) => `${heading} ${sentence(text)}`)].filter(Boolean).map((text) => html("p", { class: "words" }, text)),
    rest: facts(info),
    warnings: [],
  });
  return { title: "The stream", status: { answer: server.info, ...(isAnswering() ? { state: "ready" } : stale) }, parts };
}

function sample({ place, detail, record }) {
  const isParsed = typeof record !== "string";
  return html("li", { class: "event" }, html("p", {}, html("b", {}, `${place}: `), detail),
    isParsed ? fields(Object.fromEntries(Object.entries(record).map(([name, value]) => [name, value ?? "(missing)"]))) : html("code", {}, record));
}

function rejectParts({ rejects }) {
  if (!rejects.length) return nothing("No record has been rejected.");
  return {
    lead: html("p", { class: "note" }, "These records are in no count or answer. A sample shows only the fields that the summary reads, and one that could not be parsed shows only its outline."),
    rest: rejects.map(({ cause, count, samples }) => part(counted(count, "record"), html("p", { class: "words" }, sentence(cause)),
      samples.length ? html("ul", { class: "more" }, samples.toReversed().map(sample))
        : html("p", { class: "note" }, "There is no sample, since another process rejected these, or this one did before it was restarted."))),
  };
}

export const rejectsDetail = () => ({ title: "Rejected records", status: statusOf("rejects"), parts: rejectParts });
