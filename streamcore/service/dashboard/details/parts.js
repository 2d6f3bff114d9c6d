// What the details of a cluster and of a pattern have in common.

import { html } from "../dom.js";
import { changeRow } from "../findings.js";
import { moment, share } from "../format.js";
import { BLUE, figure, meter, small, table, words } from "../widgets.js";

export const part = (title, ...content) => [html("h3", {}, title), content];

export function seen({ first_seen: first, last_seen: last, seen_exact: isKnown }) {
  const at = (time) => figure(`${isKnown ? "" : "~"}${moment(time)}`);
  return ["It was first seen at ", at(first), ", and last at ", at(last), "."];
}

export const changeList = (change) => change && html("ul", {}, changeRow(change));

/** Each of `rows` is a value, its part of the whole, and its figure. */
export const valueCard = (heading, rows) => html("div", { class: "slot" }, heading,
  table("", null, rows.map(([value, own, text]) => html("tr", {}, words(html("code", {}, value)), html("td", { class: "bar" }, meter(own, BLUE)), html("td", {}, figure(text))))));

/** A field that none of its events has is left out. */
export function topValueCards(byField) {
  return Object.entries(byField).filter(([, tops]) => tops.some(({ value }) => value !== null)).map(([name, tops]) => {
    const rows = tops.filter(({ reliable }) => reliable).map((top) => [String(top.value ?? "(missing)"), top.share, share(top.share, top.share_interval)]);
    return valueCard([html("b", {}, name), !rows.length && small(" Too few events are stored to tell.")], rows);
  });
}
