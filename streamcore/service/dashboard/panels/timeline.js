// Events by period, against the band of the usual, with the incidents marked.

import { answerTo, requestFor, statusOf } from "../asking.js";
import { Chart, paintBars, upTo } from "../chart.js";
import { html, show } from "../dom.js";
import { counted, estimate, isExact, number, sentence } from "../format.js";
import { nothing, present } from "../panel.js";
import { askedSpan, chartPeriods, chosenPeriod, chosenSpan, hasRange, NO_RANGE, streamSpan, zoomedOut } from "../range.js";
import { seconds, spanText } from "../time.js";
import { filter } from "../view.js";
import { BLUE, button, figure, GREY, RED, swatch } from "../widgets.js";
import { incidentMarks } from "./incidents.js";

const BAND = `${GREY}55`;
/** A young stream's band is wide, and may reach only so far above the bars before it is cut off. */
const MOST_HEADROOM = 1.5;
const chart = new Chart("timeline-chart", 200, 14);

const countOf = ({ rows: [row = { count: 0, interval: [0, 0] }] }) => row;
const isOutside = (period) => period.band && !period.isPartial
  && (countOf(period).interval[0] > period.band[1] || (countOf(period).interval[1] ?? Infinity) < period.band[0]);

/** It lies over the bars, so that its lower edge shows too. */
function paintBand(ctx, x, y, periods) {
  const [area, edges] = [new Path2D(), new Path2D()];
  periods.forEach(({ start, end, band }, place) => {
    if (!band) return;
    area.rect(x(start), y(band[1]), x(end) - x(start), y(band[0]) - y(band[1]));
    band.forEach((edge, side) => {
      edges.moveTo(x(start), y((periods[place - 1]?.band || band)[side]));
      edges.lineTo(x(start), y(edge));
      edges.lineTo(x(end), y(edge));
    });
  });
  Object.assign(ctx, { fillStyle: BAND, strokeStyle: GREY, lineWidth: devicePixelRatio, globalAlpha: 1 }).fill(area);
  ctx.stroke(edges);
}

function aboutBand() {
  if (!requestFor("usual")) return "The usual is not drawn for such periods.";
  const { state, answer, text } = statusOf("usual");
  if (!answer) return state === "loading" ? "The usual is loading…" : `The usual is not drawn. ${text}`;
  return answer.usual.length ? [swatch(BAND), "The usual"] : sentence(answer.warnings[0]);
}

function overhang(info) {
  const [asked, [oldest, newest]] = [askedSpan(info), streamSpan(info)];
  const isOver = asked && ((Number.isFinite(asked[0]) && asked[0] < oldest - 60) || (Number.isFinite(asked[1]) && asked[1] > newest + 60));
  return isOver ? [`the range reaches past the stream, which runs from ${spanText(oldest, newest)}`] : [];
}

function drawTimeline(answer, info) {
  const every = chosenPeriod() ?? answer.every;
  const bands = new Map(answerTo("usual")?.usual.map(({ start, band }) => [seconds(start), band]));
  // While the stream grows, the period may change a moment before the band does.
  const isAlike = requestFor("usual")?.[1].every === every;
  const periods = chartPeriods(answer, answer.counts, info).map((period) => ({ ...period, band: isAlike && bands.get(period.start) }));
  const total = answerTo("total") && (answerTo("total").counts[0] ?? countOf({ rows: [] }));
  show("timeline-note", periods.length > 0 && [total && [figure(counted(estimate(total.count, total.interval), "event")), hasRange() ? " in the range, " : ", "], `by ${every}`]);
  if (!periods.length) {
    return nothing(filter() && (chosenSpan(info) || !hasRange()) ? "No stored event matches the filter here."
      : `There are no events in this range. The stream runs from ${spanText(...streamSpan(info))}.`);
  }
  const highest = Math.max(...periods.map((period) => countOf(period).interval[1] ?? countOf(period).count));
  const marks = incidentMarks(info);
  chart.draw({
    periods, marks, chosen: chosenSpan(info),
    heights: upTo([highest, ...periods.map(({ band }) => Math.min(band?.[1] ?? 0, MOST_HEADROOM * highest))]),
    paint(ctx, x, y) {
      paintBars(ctx, x, y, periods, (period) => [{ fill: isOutside(period) ? RED : BLUE, value: countOf(period).count, interval: countOf(period).interval }]);
      paintBand(ctx, x, y, periods);
    },
    tell(place) {
      const [{ count, interval }, { band }] = [countOf(periods[place]), periods[place]];
      return [[BLUE, "Events", estimate(count, interval)], band && [BAND, "Usually", band.map(number).join(" to ")]].filter(Boolean);
    },
  });
  const entries = [[swatch(BLUE), "Events"], periods.some(isOutside) && [swatch(RED), "Outside the usual"], aboutBand(),
    marks.length > 0 && [swatch(`${RED}44`), "Incident"],
    periods.some((period) => period.isPartial || !isExact(countOf(period).interval)) && [swatch(`${BLUE}77`), "An estimate, or a part of a period"]];
  show("timeline-legend", entries.filter(Boolean).map((entry) => html("span", {}, entry)));
  return { warnings: [...overhang(info), ...answer.warnings] };
}

export function showTimeline(info) {
  show("zoom", hasRange() && [chosenSpan(info) && button("", zoomedOut(info), "Zoom out"), button("", NO_RANGE, "Whole stream")]);
  present("timeline", info.newest && statusOf("timeline"), (answer) => drawTimeline(answer, info));
}
