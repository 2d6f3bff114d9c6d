import { colour, compact, svg } from "./dom.js";

const MARGIN = { left: 58, right: 12, top: 10, bottom: 34 };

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

export function drawScatter(node, { axes, points, centers }) {
  const { width, height } = node.getBoundingClientRect();
  const all = [...points, ...centers];
  const x = scale(...padded(all.map((p) => p[0])), MARGIN.left, width - MARGIN.right);
  const y = scale(...padded(all.map((p) => p[1])), height - MARGIN.bottom, MARGIN.top);
  const heaviest = Math.max(...points.map((p) => p[2]));
  node.replaceChildren(
    ...horizontalGrid(y, width),
    ...tickLabels(x).map((label, i) => svg("text", { x: x(x.ticks[i]), y: height - 20, "text-anchor": "middle" }, label)),
    svg("text", { x: (width + MARGIN.left) / 2, y: height - 3, "text-anchor": "middle" }, axes[0]),
    svg("text", { transform: `translate(10 ${height / 2}) rotate(-90)`, "text-anchor": "middle" }, axes[1]),
    ...points.map(([px, py, weight, id]) =>
      svg("circle", { cx: x(px), cy: y(py), r: 1.2 + 2 * Math.sqrt(weight / heaviest), fill: colour(id), opacity: 0.45 })),
    ...centers.map(([px, py, id]) =>
      svg("g", { class: "centre", "data-id": id, transform: `translate(${x(px)} ${y(py)})` },
        svg("circle", { r: 10, fill: colour(id) }),
        svg("text", { y: 4, "text-anchor": "middle" }, String(id)))),
  );
}

export function drawTimeline(node, periods, ids) {
  const { width, height } = node.getBoundingClientRect();
  if (!periods) {
    node.replaceChildren(svg("text", { x: 0, y: 20 }, "These events have no times. Read them with --time to see this."));
    return;
  }
  const totals = periods.map(({ weights }) => weights.reduce((a, b) => a + b));
  const y = scale(0, Math.max(...totals), height - 20, MARGIN.top);
  const step = (width - MARGIN.left - MARGIN.right) / periods.length;
  const byDay = periods.every(({ start }) => start.includes("T00:00:00"));
  const label = (start) => (byDay ? start.slice(0, 10) : start.slice(5, 19).replace("T", " "));
  const stacking = ids.map((_, place) => place).sort((a, b) => ids[a] - ids[b]);
  const marks = periods.flatMap(({ start, weights }, i) => {
    let below = 0;
    const left = MARGIN.left + i * step;
    const bars = stacking.filter((place) => weights[place] > 0).map((place) => {
      const [bottom, top] = [y(below), y((below += weights[place]))];
      return svg("rect", { x: left, y: top, width: Math.min(step * 0.88, 80), height: bottom - top, fill: colour(ids[place]) },
        svg("title", {}, `${label(start)}, cluster ${ids[place]}: ${compact(weights[place])}`));
    });
    const labelled = i % Math.ceil(110 / step) === 0 && left < width - 90;
    return labelled ? [...bars, svg("text", { x: left, y: height - 4 }, label(start))] : bars;
  });
  node.replaceChildren(...horizontalGrid(y, width), ...marks);
}
