// Bars by period, on uPlot. Dragging, or Shift and the arrows, chooses a range of whole periods.

import { byId, html } from "./dom.js";
import { compact, estimate, isExact, iso, moment, periodAfter } from "./format.js";
import { setRange, setView } from "./view.js";

const GREY = "#8a92a1";
const axis = { stroke: GREY, font: "11px system-ui", grid: { stroke: `${GREY}33`, width: 1 }, ticks: { show: false } };

function timeLabels(plot, times, index, space, step) {
  const part = step >= 86400 ? [0, 10] : step >= 60 ? [5, 16] : [11, 19];
  return times.map((time) => iso(time).slice(...part).replace("T", " "));
}

export class Bars {
  #node; #plot; #readout = html("p", { class: "readout", "aria-live": "polite" });
  #data = { starts: [], series: [] };
  /** The period that the keyboard is on, and the other end of its selection. */
  #at = null; #anchor = null;

  constructor(id, height) {
    this.#node = byId(id);
    this.#plot = new uPlot({
      width: 300, height, legend: { show: false }, padding: [8, 36, 0, 0],
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
      series: [{}, { paths: () => null, points: { show: false } }],
      scales: { y: { range: (plot, low, high) => [0, high * 1.05 || 1] } },
      axes: [{ ...axis, size: 26, space: 90, values: timeLabels }, { ...axis, size: 46, values: (plot, ticks) => ticks.map(compact) }],
      cursor: { y: false, points: { show: false }, drag: { x: true, y: false, setScale: false, dist: 4 } },
      hooks: { draw: [() => this.#paint()], setCursor: [() => this.#point()], setSelect: [() => this.#dragged()] },
    }, [[], []], this.#node);
    this.#node.append(this.#readout);
    Object.assign(this.#node, { tabIndex: 0, role: "application" });
    this.#node.addEventListener("keydown", (event) => this.#press(event));
    this.#node.addEventListener("blur", () => this.#move(null));
    this.#plot.over.addEventListener("click", () => this.#open());
    new ResizeObserver(() => {
      if (this.#node.clientWidth) this.#plot.setSize({ width: this.#node.clientWidth, height });
    }).observe(this.#node);
  }

  /**
   * Each of `series` has a `colour`, `values` and `intervals`; and if it can be opened, a `name`
   * and a `view`. They are stacked. `chosen` is the range to mark, in seconds.
   */
  draw({ starts, every, series, chosen }) {
    const ends = starts.map((start) => periodAfter(start, every));
    const tops = starts.map((_, i) => series.reduce((sum, own) => sum + (series.length > 1 ? own.values[i] : own.intervals[i][1] ?? own.values[i]), 0));
    this.#data = { starts, ends, series, chosen };
    this.#plot.setData(starts.length ? [[...starts, ends.at(-1)], [...tops, null]] : [[], []]);
  }

  #paint() {
    const { ctx, bbox } = this.#plot;
    const { starts, ends, series, chosen } = this.#data;
    const [x, y] = ["x", "y"].map((scale) => (value) => this.#plot.valToPos(value, scale, true));
    const shade = (from, to) => {
      const [left, right] = [Math.max(x(from), bbox.left), Math.min(x(to), bbox.left + bbox.width)];
      ctx.fillStyle = "#f0a81a77";
      ctx.fillRect(left, bbox.top, Math.max(right - left, 3), bbox.height);
    };
    ctx.save();
    starts.forEach((start, i) => {
      const [left, width] = [x(start), Math.max(1, (x(ends[i]) - x(start)) * 0.88)];
      let below = 0;
      for (const { colour, values, intervals } of series) {
        const [bottom, top] = [y(below), y((below += values[i]))];
        // However few its events, a period that has any can be seen.
        const height = values[i] > 0 ? Math.max(bottom - top, 2) : 0;
        Object.assign(ctx, { fillStyle: colour, globalAlpha: isExact(intervals[i]) ? 1 : 0.6 });
        ctx.fillRect(left, bottom - height, width, height);
        if (series.length > 1) continue;
        ctx.globalAlpha = 1;
        if (intervals[i][1] !== null) ctx.fillRect(left + width / 2, y(intervals[i][1]), 1, y(intervals[i][0]) - y(intervals[i][1]));
      }
    });
    ctx.globalAlpha = 1;
    if (chosen) shade(...chosen);
    if (this.#at !== null && starts.length) shade(...this.#span(this.#anchor, this.#at));
    ctx.restore();
  }

  #periodAt(left) {
    const time = this.#plot.posToVal(left, "x");
    return Math.max(0, this.#data.starts.findLastIndex((start) => start <= time));
  }

  #span(a, b) {
    const { starts, ends } = this.#data;
    const [first, last] = [Math.min(a, b), Math.max(a, b)].map((i) => Math.min(i, starts.length - 1));
    return [starts[first], ends[last]];
  }

  /** The period and the series under the pointer. Above the stack, that is its top one. */
  #pointed() {
    const { left, top } = this.#plot.cursor;
    if (left < 0 || !this.#data.starts.length) return [];
    const [period, height] = [this.#periodAt(left), this.#plot.posToVal(top, "y")];
    const present = this.#data.series.filter(({ values }) => values[period] > 0);
    let below = 0;
    return [period, present.find(({ values }) => (below += values[period]) >= height) ?? present.at(-1) ?? this.#data.series[0]];
  }

  #point() {
    const [period, series] = this.#pointed();
    if (series || this.#at === null) this.#tell(period, series ? [series] : []);
  }

  #tell(period, series) {
    const figures = series.map(({ name, values, intervals }) => `${name ? `${name}: ` : ""}${estimate(values[period], intervals[period])}`);
    this.#readout.textContent = series.length ? `${moment(iso(this.#data.starts[period]))}  ${figures.slice(0, 12).join(", ")}` : "";
  }

  #open() {
    const [period, series] = this.#pointed();
    if (series?.view) setView(series.view);
    else if (series) setRange(...this.#span(period, period).map(iso));
  }

  #dragged() {
    const { left, width } = this.#plot.select;
    this.#plot.setSelect({ left: 0, width: 0 }, false);
    if (width && this.#data.starts.length) setRange(...this.#span(this.#periodAt(left), this.#periodAt(left + width)).map(iso));
  }

  #press(event) {
    const last = this.#data.starts.length - 1;
    const at = Math.min(this.#at ?? last + 1, last + 1);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
    if (last < 0 || (to === undefined && (event.key !== "Enter" || this.#at === null))) return;
    event.preventDefault();
    if (to === undefined) setRange(...this.#span(this.#anchor, this.#at).map(iso));
    this.#move(to === undefined ? null : Math.max(0, Math.min(last, to)), event.shiftKey);
  }

  #move(to, isExtending) {
    this.#anchor = isExtending ? this.#anchor ?? to : to;
    this.#at = to;
    this.#tell(to, to === null ? [] : this.#data.series);
    this.#plot.redraw(false);
  }
}
