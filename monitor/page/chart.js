// Charts, drawn by uPlot.

import { make, palette, write } from "./dom.js";
import { clock } from "./format.js";

const themed = (/** @type {string} */ name) => () => getComputedStyle(document.body).getPropertyValue(name);
const font = "11px Inter, system-ui, sans-serif";
const day = 86400, dayAndClock = new Intl.DateTimeFormat([], { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
/** Seconds between the labels of a time axis. Under one, they would repeat. */
const timeSteps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, day, 2 * day, 7 * day, 30 * day, 365 * day];

/** Returns the top of a scale. Up to one value in twenty is left off it, if it would flatten the rest.
 * @param {number[]} values sorted */
function topOf(values) {
  const most = values.at(-1) ?? 0, usual = values.at(-1 - Math.ceil(values.length / 20)) ?? 0;
  if (values.length < 4 || usual === 0 || most <= 3 * usual) return 1.12 * most || 1;
  return 1.3 * (values.findLast(v => v <= 3 * usual) ?? usual);
}

/** @typedef {object} Style
 * @property {(x: number) => string} format
 * @property {string} [blank] what it means if every value is zero or unknown
 * @property {(name: string) => string} [colour]
 * @property {boolean} [stacked] the series are fractions that add up to 1
 * @property {boolean} [binary] ticks fall on powers of two
 * @property {(index: number | null) => void} [pointAt] the chart is of trials, not of time, and this follows the cursor */

export class Chart {
  /** @type {uPlot | undefined} */ #plot;
  /** @type {Series[]} */ #series = [];
  #top = 1;
  #caption = make("p", "caption dim");
  #parent; #style; #height; #resizing;

  /** @param {HTMLElement} parent @param {string} label @param {number} height @param {Style} style */
  constructor(parent, label, height, style) {
    this.#parent = parent;
    this.#style = style;
    this.#height = height;
    parent.role = "img";
    parent.ariaLabel = label;
    parent.after(this.#caption);
    this.#resizing = new ResizeObserver(() => parent.clientWidth && this.#plot?.setSize({ width: parent.clientWidth, height }));
    this.#resizing.observe(parent);
  }

  /** @param {number[]} x @param {Series[]} series @param {string} tooFew what to say if there is no line to draw */
  show(x, series, tooFew) {
    const { format, blank = "", stacked, pointAt } = this.#style;
    const values = (pointAt ? series.slice(0, 1) : series).flatMap(s => s.values).filter(v => v !== null).sort((a, b) => a - b);
    const most = values.at(-1) ?? 0, hidden = x.length < 2 || most === 0;
    this.#top = stacked ? 1 : topOf(values);
    this.#parent.hidden = hidden;
    this.#caption.classList.toggle("blank", hidden);
    write(this.#caption, x.length < 2 ? tooFew : hidden ? blank : most > this.#top ? `A peak of ${format(most)} is off the scale` : "");
    if (hidden) return;

    const same = series.length === this.#series.length && series.every((s, i) => s.name === this.#series[i].name);
    this.#series = series;
    let columns = series.map(s => s.values);
    if (stacked) { // each is drawn over those after it
      columns = columns.map((column, k) => column.map((v, i) => v === null ? null : series.slice(k).reduce((sum, s) => sum + (s.values[i] ?? 0), 0)));
    }
    if (this.#plot && same) {
      this.#plot.setData([x, ...columns]);
    } else {
      this.#plot?.destroy();
      this.#plot = new uPlot(this.#options(), [x, ...columns], this.#parent);
    }
  }

  remove() {
    this.#resizing.disconnect();
    this.#plot?.destroy();
  }

  /** @returns {uPlot.Options} */
  #options() {
    const { format, stacked, binary, pointAt } = this.#style;
    const axis = { font, stroke: themed("--dim"), ticks: { show: false }, grid: { stroke: themed("--line"), width: 1 } };
    return {
      width: this.#parent.clientWidth || 300, height: this.#height, padding: [8, pointAt ? 6 : 22, pointAt ? 8 : 0, 0],
      legend: { show: !pointAt, markers: { width: 0, fill: (_, i) => this.#colour(i - 1) } },
      cursor: { y: false, drag: { x: false } },
      hooks: { setCursor: [plot => pointAt?.(plot.cursor.idx ?? null)] },
      scales: { x: { time: false }, y: { range: () => [0, this.#top] } },
      axes: [
        {
          ...axis, show: !pointAt, size: 26, space: 90, grid: { show: false }, incrs: timeSteps,
          values: (plot, ticks) => ticks.map(t => (t - plot.data[0][0] >= day ? dayAndClock : clock).format(t * 1000)),
        },
        {
          ...axis, size: stacked ? 46 : 66, space: 28, values: (_, ticks) => ticks.map(format),
          ...binary && { incrs: Array.from({ length: 50 }, (_, i) => 2 ** i) },
        },
      ],
      series: [{}, ...this.#series.map((_, k) => this.#line(k))],
    };
  }

  /** @param {number} k */
  #colour(k) {
    return k < 0 ? "" : this.#style.colour?.(this.#series[k].name) ?? palette[k % palette.length];
  }

  /** @param {number} k @returns {uPlot.Series} */
  #line(k) {
    const { format, stacked, pointAt } = this.#style, stroke = this.#colour(k);
    if (pointAt) {
      return k === 0 ? { stroke, paths: () => null, points: { show: true, size: 4, fill: stroke } }
        : { stroke, width: 2, spanGaps: true, paths: uPlot.paths.stepped?.({ align: 1 }), points: { show: false } };
    }
    return {
      label: this.#series[k].name, stroke, width: stacked ? 0 : 1.75, spanGaps: true,
      points: { show: () => !stacked && this.#series[k].values.filter(v => v !== null).length === 1, fill: stroke },
      fill: stacked ? stroke : stroke + "1c",
      // Away from the cursor, the legend gives the latest value.
      value: (_plot, _value, _series, i) => {
        const values = this.#series[k].values, v = i === null ? values.findLast(x => x !== null) : values[i];
        return v === null || v === undefined ? "–" : format(v);
      },
    };
  }
}
