// A chart of periods, on uPlot's axes. Dragging, or Shift and the arrows, chooses a range of whole periods.

import { byId, html, show } from "./dom.js";
import { compact, isExact } from "./format.js";
import { between } from "./range.js";
import { iso, spanText } from "./time.js";
import { setView } from "./view.js";
import { BLUE, GREY, RED, small, swatch } from "./widgets.js";

const [MOST_TOLD, MOST_FLAGGED] = [8, 12];
const axis = { stroke: GREY, font: "11px system-ui", grid: { stroke: `${GREY}26`, width: 1 }, ticks: { show: false } };
const dayName = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" }).format;
const monthName = new Intl.DateTimeFormat("en-GB", { month: "short", year: "numeric", timeZone: "UTC" }).format;

function timeLabels(plot, times, index, space, step) {
  if (step >= 86400) return times.map((time) => (step >= 28 * 86400 ? monthName : dayName)(time * 1000));
  return times.map((time) => (time % 86400 ? iso(time).slice(11, step >= 60 ? 16 : 19) : dayName(time * 1000)));
}

export class Chart {
  #node; #plot; #readout = html("div", { class: "readout", "aria-live": "polite" }); #flags = html("div");
  #data = { periods: [], heights: [0, 1] };
  /** The period that the keyboard is on, and the other end of its selection. */
  #at = null; #anchor = null;

  constructor(id, height, top = 8) {
    this.#node = byId(id);
    const values = (plot, ticks) => ticks.map((tick) => (!this.#data.isLog ? compact(tick) : Number.isInteger(tick) ? compact(10 ** tick) : null));
    this.#plot = new uPlot({
      width: 300, height, legend: { show: false }, padding: [top, 22, 0, 0],
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
      series: [{}, { paths: () => null, points: { show: false } }],
      scales: { y: { range: () => this.#data.heights } },
      axes: [{ ...axis, size: 26, space: 70, values: timeLabels }, { ...axis, size: 46, space: 28, values }],
      cursor: { y: false, points: { show: false }, drag: { x: true, y: false, setScale: false, dist: 4 } },
      hooks: { draw: [() => this.#paint()], setCursor: [() => this.#point()], setSelect: [() => this.#dragged()] },
    }, [[], []], this.#node);
    this.#node.append(this.#flags, this.#readout);
    Object.assign(this.#node, { tabIndex: 0, role: "application", className: "chart" });
    this.#node.addEventListener("keydown", (event) => this.#press(event));
    this.#node.addEventListener("blur", () => this.#move(null));
    this.#plot.over.addEventListener("click", () => this.#open());
    new ResizeObserver(() => {
      if (this.#node.clientWidth) this.#plot.setSize({ width: this.#node.clientWidth, height });
    }).observe(this.#node);
  }

  /**
   * `periods` have a `start` and an `end`, and `heights` are the ends of the other axis, as logarithms if it `isLog`.
   * `paint(context, x, y)` draws the figures, and `tell(place)` lists a period's as `[colour, name, text]`.
   * `viewAt(place, height)` may say what a click opens. `chosen` is the range, and `marks` are incidents.
   */
  draw(data) {
    const { periods } = (this.#data = data);
    this.#plot.setData(periods.length ? [[periods[0].start, periods.at(-1).end], data.heights] : [[], []]);
  }

  #paint() {
    const { ctx, bbox } = this.#plot;
    const { periods, paint, chosen, marks = [] } = this.#data;
    if (!periods.length) return;
    const [x, y] = ["x", "y"].map((scale) => (value) => this.#plot.valToPos(value, scale, true));
    const shade = (fillStyle, from, to) => Object.assign(ctx, { fillStyle }).fillRect(x(from), bbox.top, Math.max(x(to) - x(from), 2), bbox.height);
    const [first, last] = [periods[0].start, periods.at(-1).end];
    const visible = marks.filter(({ since, until }) => until > first && since < last)
      .map((mark) => ({ ...mark, since: Math.max(mark.since, first), until: Math.min(mark.until, last) }));
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    for (const { since, until } of visible) shade(`${RED}2e`, since, until);
    paint(ctx, x, y);
    ctx.globalAlpha = 1;
    if (chosen) {
      // What lies outside the range is only its setting, so it is washed out.
      const wash = getComputedStyle(this.#node.closest(".card, aside")).backgroundColor;
      ctx.globalAlpha = 0.5;
      if (chosen[0] > first) shade(wash, first, chosen[0]);
      if (chosen[1] < last) shade(wash, chosen[1], last);
      ctx.globalAlpha = 1;
      for (const edge of chosen.filter((each) => each > first && each < last)) Object.assign(ctx, { fillStyle: BLUE }).fillRect(x(edge), bbox.top, devicePixelRatio, bbox.height);
    }
    if (this.#at !== null) shade(`${BLUE}44`, ...this.#span(this.#anchor, this.#at));
    ctx.restore();
    this.#flag(visible.filter(({ view }) => view), (time) => x(time) / devicePixelRatio);
  }

  /** The list of incidents serves the keyboard, so these are not among its stops. */
  #flag(marks, x) {
    show(this.#flags, marks.map(({ view, title }) => html("button", { type: "button", class: "flag", tabindex: -1, title, "data-view": view },
      marks.length <= MOST_FLAGGED && "!")));
    marks.forEach(({ since, until }, place) =>
      Object.assign(this.#flags.children[place].style, { left: `${(x(since) + x(until)) / 2}px`, width: `${x(until) - x(since)}px` }));
  }

  #periodAt(left) {
    const time = this.#plot.posToVal(left, "x");
    return Math.max(0, this.#data.periods.findLastIndex(({ start }) => start <= time));
  }

  #span(a, b) {
    const { periods } = this.#data;
    const [first, last] = [Math.min(a, b), Math.max(a, b)].map((place) => periods[Math.min(place, periods.length - 1)]);
    return [first.start, last.end];
  }

  #pointed() {
    return this.#plot.cursor.left >= 0 && this.#data.periods.length ? this.#periodAt(this.#plot.cursor.left) : null;
  }

  #point() {
    this.#tell(this.#pointed() ?? this.#at);
  }

  #tell(place) {
    const period = this.#data.periods[place];
    if (!period) return show(this.#readout);
    const rows = this.#data.tell(place);
    show(this.#readout, small(`${spanText(period.start, period.end)} UTC`, period.isPartial && ", in part"),
      rows.slice(0, MOST_TOLD).map(([fill, name, text]) => html("div", {}, swatch(fill), `${name}: `, html("b", {}, text))),
      rows.length > MOST_TOLD && small(`and ${rows.length - MOST_TOLD} more`));
    const [left, width] = [this.#plot.valToPos(period.start, "x", true) / devicePixelRatio, this.#node.clientWidth];
    return Object.assign(this.#readout.style, left < width / 2 ? { left: `${left + 30}px`, right: "" } : { left: "", right: `${width - left + 14}px` });
  }

  #open() {
    const place = this.#pointed();
    if (place !== null) setView(this.#data.viewAt?.(place, this.#plot.posToVal(this.#plot.cursor.top, "y")) ?? between(...this.#span(place, place)));
  }

  #dragged() {
    const { left, width } = this.#plot.select;
    this.#plot.setSelect({ left: 0, width: 0 }, false);
    if (width && this.#data.periods.length) setView(between(...this.#span(this.#periodAt(left), this.#periodAt(left + width))));
  }

  #press(event) {
    const last = this.#data.periods.length - 1;
    const at = Math.min(this.#at ?? last + 1, last + 1);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
    if (last < 0 || (to === undefined && (event.key !== "Enter" || this.#at === null))) return;
    event.preventDefault();
    if (to === undefined) setView(between(...this.#span(this.#anchor, this.#at)));
    this.#move(to === undefined ? null : Math.max(0, Math.min(last, to)), event.shiftKey);
  }

  #move(to, isExtending) {
    this.#anchor = isExtending ? this.#anchor ?? to : to;
    this.#at = to;
    this.#tell(to);
    this.#plot.redraw(false);
  }
}

/** `stackOf(period)` lists its bars from the bottom, each as `{ fill, value, interval }`. An estimate or a part of a period is pale. */
export function paintBars(ctx, x, y, periods, stackOf) {
  for (const period of periods) {
    const whole = x(period.end) - x(period.start);
    const [width, stack] = [Math.max(1, whole - Math.max(1, whole * 0.14)), stackOf(period)];
    const left = x(period.start) + (whole - width) / 2;
    let below = 0;
    for (const { fill, value, interval } of stack) {
      const [bottom, top] = [y(below), y((below += value))];
      // However few its events, a period that has any can be seen.
      const height = value > 0 ? Math.max(bottom - top, stack.length > 1 ? 1 : 2) : 0;
      Object.assign(ctx, { fillStyle: fill, globalAlpha: period.isPartial ? 0.35 : isExact(interval) ? 0.95 : 0.6 }).fillRect(left, bottom - height, width, height);
      ctx.globalAlpha = 1;
      if (stack.length === 1 && interval[1] !== null) ctx.fillRect(left + width / 2, y(interval[1]), 1, y(interval[0]) - y(interval[1]));
    }
  }
}

export const upTo = (values) => [0, Math.max(...values) * 1.06 || 1];
