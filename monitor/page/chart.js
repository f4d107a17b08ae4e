// Charts, drawn by uPlot.

import { palette } from "./dom.js";

const themed = (/** @type {string} */ name) => () => getComputedStyle(document.body).getPropertyValue(name);
const font = "11px Inter, system-ui, sans-serif";
const clock = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });

/** @typedef {object} Style
 * @property {(x: number) => string} format
 * @property {(name: string) => string} [colour]
 * @property {boolean} [stacked] the series are fractions that add up to 1
 * @property {boolean} [binary] ticks fall on powers of two
 * @property {(index: number | null) => void} [pointAt] the chart is of trials, not of time, and this follows the cursor */

export class Chart {
  /** @type {uPlot | undefined} */ #plot;
  /** @type {Series[]} */ #series = [];
  #parent; #style; #height; #resizing;

  /** @param {HTMLElement} parent @param {string} label @param {number} height @param {Style} style */
  constructor(parent, label, height, style) {
    this.#parent = parent;
    this.#style = style;
    this.#height = height;
    parent.role = "img";
    parent.ariaLabel = label;
    this.#resizing = new ResizeObserver(() => parent.clientWidth && this.#plot?.setSize({ width: parent.clientWidth, height }));
    this.#resizing.observe(parent);
  }

  /** @param {number[]} x @param {Series[]} series */
  show(x, series) {
    const same = series.length === this.#series.length && series.every((s, i) => s.name === this.#series[i].name);
    this.#series = series;
    let columns = series.map(s => s.values);
    if (this.#style.stacked) { // each is drawn over those after it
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
      scales: { x: { time: !pointAt }, y: { range: (_, _least, most) => [0, stacked ? 1 : 1.12 * most || 1] } },
      axes: [
        { ...axis, show: !pointAt, size: 26, space: 80, grid: { show: false }, values: (_, ticks) => ticks.map(t => clock.format(t * 1000)) },
        {
          ...axis, size: stacked ? 42 : 62, space: 28, values: (_, ticks) => ticks.map(format),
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
      label: this.#series[k].name, stroke, width: stacked ? 0 : 1.75, spanGaps: true, points: { show: false },
      fill: stacked ? stroke : stroke + "1c",
      // Away from the cursor, the legend gives the latest value.
      value: (_plot, _value, _series, i) => {
        const values = this.#series[k].values, v = i === null ? values.at(-1) : values[i];
        return v === null || v === undefined ? "–" : format(v);
      },
    };
  }
}
