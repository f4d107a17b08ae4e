// Polls the program and draws what it says. A poll that fails is simply followed by the next.

import { Chart } from "./chart.js";
import { colourOf, copyOf, fill, find, keyed, note, pill, stretch, write } from "./dom.js";
import * as format from "./format.js";
import { showTables } from "./tables.js";
import { tunerCard } from "./tuner.js";

const interval = 1000;
const span = /** @type {HTMLSelectElement} */ (find("#span"));
/** The loop to show in detail. Until the user picks or edits one, it is the busiest.
 * @type {string | null} */
let chosen = null;
let shown = "", polls = 0, timer = 0;

/** @param {string} url @param {RequestInit} init */
async function request(url, init = {}) {
  const response = await fetch(url, { signal: AbortSignal.timeout(15_000), ...init });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? response.statusText, { cause: response.status });
}

const messageOf = (/** @type {unknown} */ error) =>
  error instanceof Error && error.cause ? error.message.replace(/^hybrid: /, "") : "The program does not answer.";

/** @type {import("./tuner.js").Steer} */
async function steer(steering) {
  try {
    await request("api/steer", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(steering) });
  } catch (error) {
    return messageOf(error);
  }
  poll();
  return "";
}

async function saveTimeline() {
  const button = find("#timeline");
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = "true";
  write(button, "Recording…");
  try {
    const href = URL.createObjectURL(await (await request("api/timeline", { method: "POST" })).blob());
    Object.assign(document.createElement("a"), { href, download: "troika-timeline.json" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    write(find("#problem"), "");
  } catch (error) {
    write(find("#problem"), messageOf(error));
  }
  button.ariaDisabled = "false";
  write(button, "Save timeline");
}

const charts = {
  step: new Chart(find("#step-chart"), "Time per step", 150, { format: format.seconds }),
  shares: new Chart(find("#share-chart"), "Each device's share", 150, { format: format.percent, colour: colourOf, stacked: true }),
  copies: new Chart(find("#copy-chart"), "Bytes copied a second", 130, { format: format.byteRate, colour: name => name === "upload" ? "#a855f7" : "#ec4899" }),
  held: new Chart(find("#held-chart"), "Memory held on each device", 130, { format: format.bytes, colour: colourOf, binary: true }),
  watts: new Chart(find("#watt-chart"), "Watts of each meter", 130, { format: format.watts }),
};

const showLoops = keyed(find("#loops"), (/** @type {Loop} */ loop) => loop.name, ({ name }) => {
  const element = copyOf("loop");
  write(find(".name", element), name);
  element.onclick = () => {
    chosen = name;
    poll();
  };
  return {
    element,
    update(loop) {
      element.ariaPressed = String(name === shown);
      write(find(".pace", element), loop.step_seconds ? format.seconds(loop.step_seconds) : "");
      write(find(".totals", element), `${format.count(loop.steps)} steps in ${format.duration(loop.seconds)}`);
      fill(find(".bar", element), (loop.devices ?? []).map(d => stretch(d.share, colourOf(d.id), `${d.id}: ${format.percent(d.share)}`)));
    },
  };
});

const showTuners = keyed(find("#tuners"), (/** @type {Tuner} */ tuner) => tuner.id, tuner => tunerCard(tuner, steer));

/** @param {View} view */
function show(view) {
  const loops = view.report.loops ?? [], loop = loops.find(l => l.name === view.loop);
  shown = view.loop;
  document.title = view.program + " · Troika";
  write(find("#program"), view.program);
  write(find("#uptime"), format.duration(Math.round(view.uptime)));
  find("#shares").hidden = !loop?.devices;
  find("#power").hidden = !view.charts.watts;
  showTables(view);
  showLoops(loops);
  showTuners((loop?.tuning ?? []).toSorted((a, b) => Number(a.device === "all") - Number(b.device === "all")));
  write(find("#step-now"), loop?.name ?? "");
  fill(find("#sitting-out"), [
    ...(loop?.devices ?? []).flatMap(d => d.reason ? note(d.id, "sits out: " + d.reason) : []),
    ...loop?.outcome ? [note(loop.name, format.outcome(loop.outcome))] : [],
  ]);
  for (const name of /** @type {(keyof typeof charts)[]} */ (Object.keys(charts))) {
    charts[name].show(view.charts.time ?? [], view.charts[name] ?? []);
  }
}

async function poll() {
  const mine = ++polls, query = new URLSearchParams();
  clearTimeout(timer);
  if (chosen !== null) query.set("loop", chosen);
  if (span.value) query.set("whole", "");
  /** @type {View | Error} */
  const view = await request("api/view?" + query).then(response => response.json()).catch(error => error);
  if (mine !== polls) return; // a later poll has taken over
  if (!document.hidden) timer = setTimeout(poll, interval);
  document.body.classList.toggle("stale", view instanceof Error);
  if (view instanceof Error) {
    pill(find("#status"), view.cause === 403 ? "refused: open the URL that the program printed" : "reconnecting", "bad");
  } else {
    pill(find("#status"), view.report.closed ? "finished" : "live", view.report.closed ? "" : "good");
    show(view);
  }
}

find("#pause-all").onclick = async () => write(find("#problem"), await steer({ pause: ["*"] }));
find("#resume-all").onclick = async () => write(find("#problem"), await steer({ resume: ["*"] }));
find("#timeline").onclick = saveTimeline;
find("#tuners").addEventListener("focusin", () => { chosen = shown; });
span.onchange = document.onvisibilitychange = poll;
poll();
