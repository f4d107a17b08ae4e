// The parts of the page that are only read: devices, energy, jobs, workers, tasks and the rest.

import { colourOf, fill, find, keyed, make, note, painted, palette, pill, stretch, write } from "./dom.js";
import * as format from "./format.js";

/** @param {HTMLElement} element in a card @param {boolean} shown */
const showCard = (element, shown) => { /** @type {HTMLElement} */ (element.closest(".card")).hidden = !shown; };

/** Fills a table's body, and hides its card if it has no rows.
 * @param {string} id @param {(Node | string)[][]} rows */
export function table(id, rows) {
  const body = find(id), heads = body.parentElement?.querySelectorAll("th");
  fill(body, rows.map(cells => make("tr", "", ...cells.map((cell, i) => make("td", heads?.[i].className ?? "", cell)))));
  showCard(body, rows.length > 0);
}

/** @param {Device[]} devices */
function showDevices(devices) {
  const size = (/** @type {number} */ n) => n ? format.bytes(n) : "–";
  table("#devices", devices.filter(d => d.used).map(d => [
    make("span", "", painted(make("span", "dot"), colourOf(d.id)), d.id), make("span", "dim", d.name ?? ""),
    d.memory ? make("span", "bar", stretch(d.held / d.memory, colourOf(d.id))) : "",
    format.bytes(d.held) + (d.memory ? " of " + format.bytes(d.memory) : ""), size(d.uploaded), size(d.downloaded),
  ]));
  fill(find("#left-out"), devices.filter(d => !d.used).map(d => note(d.id, (d.memory ? "has failed: " : "is left out: ") + d.reason, d.memory > 0)));
  showCard(find("#devices"), true);
}

/** @param {Job[]} jobs @param {string} now */
function showJobs(jobs, now) {
  table("#jobs", jobs.map(j => {
    const state = make("span", "pill"), done = j.tasks ? j.done / j.tasks : 1;
    if (j.error) pill(state, "failed: " + j.error, "bad");
    else if (j.late) pill(state, j.finished ? "finished late" : "late", "warn");
    else pill(state, j.finished ? "finished" : j.deadline ? "on time" : "running", j.finished ? "" : "good");
    return [
      j.name, make("span", "bar", stretch(done, palette[j.late ? 2 : 0])), format.percent(done), String(j.priority), String(j.workers),
      format.relative(j.finish, now), format.relative(j.deadline, now), state,
    ];
  }));
}

/** @type {Record<string, "good" | "warn" | "bad">} */
const workerTones = { busy: "good", overdue: "warn", lost: "bad" };

/** @param {PoolWorker[]} workers */
function showWorkers(workers) {
  table("#workers", workers.map(w => {
    const state = make("span", "pill");
    pill(state, w.state, workerTones[w.state] ?? "");
    return [w.name, state, w.job ?? "", w.speed ? format.count(w.speed) : "–", make("span", "dim", w.kind ?? ""), format.count(w.done)];
  }));
}

/** @param {Joules[]} readings */
function showEnergy(readings) {
  table("#energy", readings.map(r => [
    r.name, r.seconds ? format.duration(r.seconds) : "", r.joules === null ? "unknown" : format.joules(r.joules), make("span", "dim", r.reason ?? ""),
  ]));
}

/** @param {Queue[]} queues */
function showTasks(queues) {
  table("#tasks", queues.map(q => [
    q.name, make("span", "bar", ...Object.entries(q.devices).map(([id, n]) => stretch(n / q.done, colourOf(id), `${id}: ${n}`))),
    make("span", "dim", Object.entries(q.devices).map(([id, n]) => `${id} ${format.count(n)}`).join(", ")),
    ...[q.pending, q.done, q.failed, q.skipped].map(format.count),
  ]));
}

const showSections = keyed(find("#sections"), (/** @type {[string, unknown]} */ [name]) => name, ([name]) => {
  const text = make("pre", "");
  return { element: make("details", "", make("summary", "", name), text), update: ([, value]) => write(text, JSON.stringify(value, null, 2)) };
});

/** @param {View} view @returns {boolean} whether the program has jobs, workers or tasks */
export function showTables({ report, time }) {
  const sections = { ...report.sections };
  // A program may use these names for sections of its own.
  const jobs = Array.isArray(sections.jobs) && sections.jobs.every(j => typeof j?.late === "boolean") ? sections.jobs : null;
  const workers = Array.isArray(sections.workers) && sections.workers.every(w => typeof w?.state === "string" && typeof w.speed === "number") ? sections.workers : null;
  const energy = sections.energy?.meters !== undefined ? sections.energy : null;
  if (jobs) delete sections.jobs;
  if (workers) delete sections.workers;
  if (energy) delete sections.energy;
  if (energy?.plan) sections["clock plan"] = energy.plan;
  if (report.kernels) sections["hand-written kernels"] = report.kernels;

  showDevices(report.devices);
  showJobs(jobs ?? [], time);
  showWorkers(workers ?? []);
  showEnergy([...energy?.meters ?? [], ...energy?.regions ?? []]);
  showTasks(report.tasks ?? []);
  showSections(Object.entries(sections));
  showCard(find("#sections"), Object.keys(sections).length > 0);
  return Boolean(jobs?.length || workers?.length || report.tasks?.length);
}
