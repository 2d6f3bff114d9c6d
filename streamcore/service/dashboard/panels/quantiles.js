// One quantile of one number over time, with a line for each key.

import { statusOf } from "../asking.js";
import { Chart } from "../chart.js";
import { byId, html, show } from "../dom.js";
import { estimate, keyText } from "../format.js";
import { nothing, present } from "../panel.js";
import { chartedField, numberFields } from "../questions.js";
import { chartPeriods, chosenPeriod, chosenSpan } from "../range.js";
import { condition, isOthers, view } from "../view.js";
import { colour, link, swatch } from "../widgets.js";
import { incidentMarks } from "./incidents.js";

/** Lines that are this many times apart would flatten each other on a plain axis. */
const WIDEST_SPREAD = 30;
const chart = new Chart("quantiles-chart", 230);
const colours = new Map();

/** A key keeps its colour from view to view, unless another on the chart has it. */
function coloured(names) {
  const used = new Set();
  for (const name of names.toSorted((a, b) => colours.has(b) - colours.has(a))) {
    const free = [...Array(names.length).keys()].find((place) => !used.has(place));
    if (!colours.has(name) || used.has(colours.get(name))) colours.set(name, free);
    used.add(colours.get(name));
  }
  return (name) => colour(colours.get(name));
}

/** A withheld figure leaves a gap, and one whose interval has an open end is a ring. A part of a period is joined by dots. */
function paintLine(ctx, points, fill) {
  const unit = devicePixelRatio;
  Object.assign(ctx, { strokeStyle: fill, fillStyle: fill, lineWidth: 1.6 * unit, lineJoin: "round" });
  points.forEach((point, place) => {
    if (!point) return;
    const before = points[place - 1];
    if (before?.isBounded && point.isBounded) {
      ctx.globalAlpha = 0.13;
      ctx.fill(new Path2D(`M${before.x} ${before.low}L${point.x} ${point.low}V${point.high}L${before.x} ${before.high}z`));
    }
    ctx.globalAlpha = 1;
    ctx.setLineDash(point.isPartial || before?.isPartial ? [unit, 3 * unit] : []);
    if (before) ctx.stroke(new Path2D(`M${before.x} ${before.y}L${point.x} ${point.y}`));
    ctx.setLineDash([]);
    if (point.isBounded && (before || points[place + 1])) return;
    ctx.beginPath();
    ctx.arc(point.x, point.y, 2.2 * unit, 0, 2 * Math.PI);
    ctx[point.isBounded ? "fill" : "stroke"]();
  });
}

function drawQuantiles(answer, info) {
  const every = chosenPeriod() ?? answer.every;
  const values = answer.quantiles.map(({ value }) => value).filter((value) => value !== null);
  if (!values.length) {
    show("quantiles-note");
    return nothing(answer.quantiles.length ? "Every figure is withheld." : "There is no figure to draw.");
  }
  const periods = chartPeriods(answer, answer.quantiles, info);
  const keys = new Map(answer.quantiles.map(({ key }) => [keyText(key) || "All events", key]));
  const [names, nameOf] = [[...keys.keys()], ({ key }) => keyText(key) || "All events"];
  const [low, high, fillOf] = [Math.min(...values), Math.max(...values), coloured(names)];
  const isLog = low > 0 && high / low > WIDEST_SPREAD;
  const height = (value) => (isLog ? Math.log10(Math.max(value, low / 10)) : value);
  const room = 0.08 * (height(high) - Math.min(height(low), isLog ? Infinity : 0)) || 1;
  const isSome = info.keys > names.length && !view().key && Object.keys(answer.quantiles[0].key).length > 0;
  show("quantiles-note", `by ${every}`, isSome && `, for ${names.length} of the ${info.keys.toLocaleString("en")} keys`, isLog && ", on a log scale",
    answer.quantiles.some(({ exact }) => !exact) && ". The shade is the 90% interval");
  chart.draw({
    periods, isLog, chosen: chosenSpan(info), marks: incidentMarks(info).map(({ since, until }) => ({ since, until })),
    heights: [isLog || low < 0 ? height(low) - room : 0, height(high) + room],
    paint(ctx, x, y) {
      for (const name of names) {
        paintLine(ctx, periods.map(({ start, end, isPartial, rows }) => {
          const { value = null, interval } = rows.find((row) => nameOf(row) === name) ?? {};
          if (value === null) return null;
          const [middle, bottom, top] = [value, ...interval].map((each) => y(height(each ?? value)));
          return { x: x((start + end) / 2), y: middle, low: bottom, high: top, isPartial, isBounded: !interval.includes(null) };
        }), fillOf(name));
      }
    },
    tell: (place) => periods[place].rows.toSorted((a, b) => b.value - a.value)
      .map((row) => [fillOf(nameOf(row)), nameOf(row), row.value === null ? "withheld: too few are stored" : estimate(row.value, row.interval)]),
  });
  show("quantiles-legend", [...keys].map(([name, key]) => (condition(key) && !isOthers(key)
    ? link({ key: view().key === condition(key) ? "" : condition(key) }, swatch(fillOf(name)), name) : html("span", {}, swatch(fillOf(name)), name))));
  return undefined;
}

export function showQuantiles(info) {
  const field = chartedField(info);
  show("field", [...new Set([...numberFields(info), field])].filter(Boolean).map((name) => html("option", {}, name)));
  byId("field").value = field;
  present("quantiles", info.newest && field && statusOf("quantiles"), (answer) => drawQuantiles(answer, info));
}
