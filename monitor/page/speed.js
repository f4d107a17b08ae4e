// Why a loop is no faster: its calls, their speed beside the devices' ceilings, and advice.

import { fill, find, make, note, palette, stretch, write } from "./dom.js";
import * as format from "./format.js";
import { table } from "./tables.js";

/** @type {Record<string, string>} */
const limits = {
  "memory": "Its data moves about as fast as memory can supply it.",
  "cache": "Its data comes from the cache, about as fast as that can supply it.",
  "arithmetic": "It keeps the floating-point units busy.",
  "instructions": "It is near no ceiling: the time goes on other instructions, such as divisions, integer work and branches. A busy machine can look the same.",
  "scattered access": "It waits for elements whose places depend on the data.",
  "scalar code": "It takes one point at a time, with no vectors.",
  "order": "Its points must wait for each other.",
  "threads": "It gains little from the threads: it is small, their number is limited, or other work has the cores.",
  "overhead": "Its calls are so short that starting them takes most of the time.",
  "copies": "Much of its time goes on copies to and from accelerators.",
  "function": "Most of its time is in a Go function.",
};

/** A figure, and a bar for the part of something that it is.
 * @param {string} figure @param {number | undefined} part @param {string} caption @param {string} colour */
const gauge = (figure, part, caption, colour, kind = "") =>
  make("span", "gauge " + kind, figure, ...part ? [make("span", "bar", stretch(Math.min(part, 1), colour)), make("span", "dim", caption)] : []);

/** @param {Timed} t @param {string} name @param {string} whole what its share is of */
function row(t, name, whole) {
  const about = t.rough ? "~" : "", bandwidth = t.of_cache ?? t.of_memory;
  const of = (/** @type {number | undefined} */ part, /** @type {string} */ ceiling) => `${format.percent(part ?? 0)} of ${ceiling}`;
  return [
    name, gauge(format.percent(t.time_share), t.time_share, whole, palette[0], "share"), t.step_seconds ? format.seconds(t.step_seconds) : "",
    t.gb_per_s ? gauge(about + format.byteRate(1e9 * t.gb_per_s), bandwidth, of(bandwidth, t.of_cache ? "cache" : "memory"), palette[1]) : "",
    t.gflop_per_s ? gauge(about + format.flopRate(1e9 * t.gflop_per_s), t.of_arithmetic, of(t.of_arithmetic, "peak"), palette[3]) : "",
    t.limit ? Object.assign(make("span", "pill", t.limit), { title: limits[t.limit] ?? "" }) : "",
  ];
}

/** @param {Device} device */
function ceilingsOf({ id, ceilings = {} }) {
  /** @type {[string, number | undefined, (x: number) => string][]} */
  const all = [
    ["memory", ceilings.memory_gb_per_s, format.byteRate], ["cache", ceilings.cache_gb_per_s, format.byteRate],
    ["float64", ceilings.float64_gflop_per_s, format.flopRate], ["float32", ceilings.float32_gflop_per_s, format.flopRate],
  ];
  const known = all.flatMap(([name, giga, text]) => giga ? `${name} ${text(1e9 * giga)}` : []);
  return note(id, known.length ? "ceilings: " + known.join(" · ") : "has no known ceilings");
}

/** @param {Loop | undefined} loop @param {Device[]} devices */
export function showSpeed(loop, devices) {
  if (!loop?.calls) return table("#calls", []);
  const nameOf = (/** @type {Call} */ c) => c.count > 1 ? `${c.name} (${c.count} calls)` : c.name;
  table("#calls", [row(loop, loop.name, "of all loops"), ...loop.calls.map(c => row(c, nameOf(c), "of this loop"))]);
  write(find("#limit"), limits[loop.limit ?? ""] ?? "");
  fill(find("#advice"), (loop.advice ?? []).map(line => make("li", "", line)));
  fill(find("#ceilings"), [
    ...devices.filter(d => loop.devices?.some(part => part.id === d.id && part.share > 0)).map(ceilingsOf),
    ...(loop.ordered ?? []).map(o => note(o.kernel, `${o.way}: ${o.why}`)),
    ...loop.calls.some(c => c.rough) ? [note("~", "marks an upper bound, or a call whose part of a step's time is estimated")] : [],
  ]);
}
