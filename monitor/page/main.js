// Polls the program, and says how current the page is. A poll that fails is simply followed by the next.

import { find, pill, write } from "./dom.js";
import { clock } from "./format.js";
import { awaitEnd, messageOf, request } from "./program.js";
import { painter } from "./draw.js";

// In milliseconds: between polls; for an answer, before the program is taken to be frozen; and for
// a connection, before it is taken to be gone.
const interval = 1000, frozenAfter = 1500, goneAfter = 1500;
/** Figures older than so many seconds say so. */
const oldAfter = 3;

const span = /** @type {HTMLSelectElement} */ (find("#span"));
/** The loop to show in detail. Until the user picks or edits one, it is the busiest.
 * @type {string | null} */
let chosen = null;
/** @type {View | undefined} */
let latest;
/** @type {FinalView | null} */
let final = null;
let polls = 0, timer = 0, failingSince = 0, awaitingEnd = false;

const draw = painter(name => {
  chosen = name;
  poll();
}, steer);

/** @type {import("./tuner.js").Steer} */
async function steer(steering) {
  try {
    await request("api/steer", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(steering) });
  } catch (error) {
    return messageOf(error);
  }
  await poll();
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

/** Draws the latest view under a status.
 * @param {string} status @param {Parameters<typeof pill>[2]} tone @param {string} trouble why the figures are not current */
function show(status, tone, trouble = "") {
  const over = status === "finished" || status === "stopped";
  pill(find("#status"), status, tone);
  document.body.classList.toggle("stale", trouble !== "");
  document.body.classList.toggle("over", over);
  find("#links").hidden = over;
  if (!latest) return write(find("#notice"), trouble);

  const taken = clock.format(Date.parse(latest.time));
  if (over && !trouble && !latest.report.closed) trouble = "The program has stopped its monitor.";
  if (!over && !trouble && latest.age > oldAfter) trouble = "The report is slow to take, so it is taken less often.";
  write(find("#notice"), trouble ? `${trouble} The figures are from ${taken}.` : over ? `The run ${status} at ${taken}. These are its final figures.` : "");
  draw(latest);
  for (const control of document.querySelectorAll(".steers, #tuners :is(button, input, select)")) control.toggleAttribute("disabled", over);
}

/** @param {FinalView} view */
function showFinal(view) {
  const loop = chosen ?? view.loop, byLoop = span.value ? view.whole : view.recent;
  latest = { ...view, loop, charts: Object.hasOwn(byLoop, loop) ? byLoop[loop] : loop === view.loop ? view.charts : { ...view.charts, time: null } };
  show(view.ended ?? "", view.ended === "stopped" ? "warn" : "");
}

async function watchForEnd() {
  if (awaitingEnd) return;
  awaitingEnd = true;
  final = await awaitEnd();
  awaitingEnd = false;
  if (final) poll();
}

const showFrozen = () => show("not answering", "warn", "The program does not answer: it may be frozen or paused.");

/** @param {Error} error */
function showFailure(error) {
  failingSince ||= performance.now();
  if (error.cause === 403) show("refused", "bad", "Open the URL that the program printed.");
  else if (error.name === "TimeoutError") showFrozen();
  else if (performance.now() - failingSince < goneAfter) show("reconnecting", "warn", "The connection has failed.");
  else show("stopped", "warn", "The program has exited, or is out of reach.");
}

async function poll() {
  const mine = ++polls, query = new URLSearchParams();
  clearTimeout(timer);
  if (final) return showFinal(final);
  if (chosen !== null) query.set("loop", chosen);
  if (span.value) query.set("whole", "");
  if (!failingSince) timer = setTimeout(showFrozen, frozenAfter);
  /** @type {View | Error} */
  const view = await request("api/view?" + query).then(response => response.json()).catch(error => error);
  if (mine !== polls) return; // a later poll has taken over
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(poll, interval);
  if (view instanceof Error) return showFailure(view);
  latest = view;
  failingSince = 0;
  show(view.ended ?? "live", view.ended ? "" : "good");
  watchForEnd();
}

find("#pause-all").onclick = async () => write(find("#problem"), await steer({ pause: ["*"] }));
find("#resume-all").onclick = async () => write(find("#problem"), await steer({ resume: ["*"] }));
find("#timeline").onclick = saveTimeline;
find("#tuners").addEventListener("focusin", () => { chosen = latest?.loop ?? null; });
span.onchange = document.onvisibilitychange = matchMedia("(prefers-color-scheme: dark)").onchange = poll;
poll();
