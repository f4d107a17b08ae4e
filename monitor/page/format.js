// Numbers as people read them.

/** @param {number} base @param {string[]} units @returns {(x: number) => string} */
const scale = (base, ...units) => x => {
  let at = 0;
  for (; x >= base && at < units.length - 1; at++) x /= base;
  return x === 0 ? "0" : `${x >= 100 ? Math.round(x) : Number(x.toPrecision(3))}${units[at]}`;
};

const picoseconds = scale(1000, " ps", " ns", " µs", " ms", " s");
export const seconds = (/** @type {number} */ s) => picoseconds(s * 1e12);
export const bytes = scale(1024, " B", " KiB", " MiB", " GiB", " TiB");
export const byteRate = scale(1000, " B/s", " kB/s", " MB/s", " GB/s", " TB/s");
export const count = scale(1000, "", "k", "M", "G", "T");
export const joules = scale(1000, " J", " kJ", " MJ", " GJ");
export const watts = scale(1000, " W", " kW");
export const flopRate = scale(1000, " flop/s", " kflop/s", " Mflop/s", " Gflop/s", " Tflop/s");
export const percent = (/** @type {number} */ x) => x > 0 && x < 0.005 ? "<1%" : Math.round(100 * x) + "%";
export const counted = (/** @type {number} */ n, /** @type {string} */ noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
export const clock = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });

/** @param {number} s */
export function duration(s) {
  if (s < 60) return seconds(s);
  const minutes = Math.floor(s / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(s % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {string | undefined} when @param {string} now by the program's clock */
export function relative(when, now) {
  if (!when) return "–";
  const s = Math.round((Date.parse(when) - Date.parse(now)) / 1000);
  return s === 0 ? "now" : s > 0 ? `in ${duration(s)}` : `${duration(-s)} ago`;
}

/** @param {Outcome} o */
export const outcome = o => `saves ${o.saving_percent.toFixed(1)}% of ${o.objective} for ${o.slowdown_percent.toFixed(1)}% more time`;
