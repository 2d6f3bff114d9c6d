// The events and centres on a plane.

import { byId, show, svg } from "../dom.js";
import { compact } from "../format.js";
import { CLOSED, view } from "../view.js";
import { colour } from "../widgets.js";

const MARGIN = { left: 58, right: 12, top: 10, bottom: 34 };
/** More centres than this would hide each other, and the events. */
const MOST_NAMED = 24;
let drawn = [];

function scale(low, high, from, to) {
  if (!(high > low)) [low, high] = [low - 1, high + 1];
  const rough = (high - low) / 5;
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough);
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.min(12, Math.floor(high / step) - first + 1) }, (_, i) => (first + i) * step);
  return Object.assign((value) => from + ((value - low) / (high - low)) * (to - from), { ticks });
}

function tickLabels({ ticks }) {
  const short = ticks.map(compact);
  return new Set(short).size === ticks.length ? short : ticks.map((tick) => String(+tick.toPrecision(12)));
}

function horizontalGrid(y, width) {
  return tickLabels(y).flatMap((label, i) => [
    svg("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(y.ticks[i]), y2: y(y.ticks[i]) }),
    svg("text", { x: MARGIN.left - 6, y: y(y.ticks[i]) + 4, "text-anchor": "end" }, label),
  ]);
}

function padded(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return [low - (high - low) * 0.04, high + (high - low) * 0.04];
}

export function drawScatter({ axes, points, centers }) {
  const { width, height } = byId("scatter").getBoundingClientRect();
  const inputs = [points, width, view().cluster];
  if (inputs.every((input, place) => input === drawn[place])) return;
  drawn = inputs;
  const opacity = (id) => (!view().cluster ? 0.45 : view().cluster === String(id) ? 0.8 : 0.12);
  const all = [...points, ...centers];
  const x = scale(...padded(all.map((p) => p[0])), MARGIN.left, width - MARGIN.right);
  const y = scale(...padded(all.map((p) => p[1])), height - MARGIN.bottom, MARGIN.top);
  const heaviest = Math.max(...points.map((p) => p[2]));
  byId("points").replaceChildren(
    ...horizontalGrid(y, width),
    ...tickLabels(x).map((label, i) => svg("text", { x: x(x.ticks[i]), y: height - 20, "text-anchor": "middle" }, label)),
    svg("text", { x: (width + MARGIN.left) / 2, y: height - 3, "text-anchor": "middle" }, axes[0]),
    svg("text", { transform: `translate(10 ${height / 2}) rotate(-90)`, "text-anchor": "middle" }, axes[1]),
    ...points.map(([px, py, weight, id]) =>
      svg("circle", { cx: x(px), cy: y(py), r: 1.2 + 2 * Math.sqrt(weight / heaviest), fill: colour(id), opacity: opacity(id) })),
  );
  show("centres",
    centers.filter(([, , id]) => centers.length <= MOST_NAMED || view().cluster === String(id)).map(([px, py, id]) =>
      svg("g", { class: "centre", "data-id": id, "data-view": { ...CLOSED, cluster: id }, role: "button", tabindex: 0,
        "aria-label": `Cluster ${id}`, transform: `translate(${x(px)} ${y(py)})` },
        svg("circle", { r: Math.max(10, 4 * String(id).length), fill: colour(id) }),
        svg("text", { y: 4, "text-anchor": "middle" }, String(id)))),
  );
}
