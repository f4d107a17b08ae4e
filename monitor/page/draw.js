// Draws a view of the program.

import { Chart } from "./chart.js";
import { colourOf, fill, find, keyed, note, write } from "./dom.js";
import * as format from "./format.js";
import { loopCards, stepOf } from "./loops.js";
import { showSpeed } from "./speed.js";
import { showTables } from "./tables.js";
import { tunerCard } from "./tuner.js";

const noSteps = "No step has ended in this time.";
const charts = {
  step: new Chart(find("#step-chart"), "Time per step", 150, { format: format.seconds, blank: noSteps }),
  shares: new Chart(find("#share-chart"), "Each device's share", 150, { format: format.percent, colour: colourOf, stacked: true, blank: noSteps }),
  copies: new Chart(find("#copy-chart"), "Bytes copied a second", 130, {
    format: format.byteRate, colour: name => name === "upload" ? "#a855f7" : "#ec4899", blank: "Nothing has been copied in this time.",
  }),
  held: new Chart(find("#held-chart"), "Memory held on each device", 130, { format: format.bytes, colour: colourOf, binary: true, blank: "No array is held." }),
  watts: new Chart(find("#watt-chart"), "Watts of each meter", 130, { format: format.watts, blank: "No meter has moved in this time." }),
};

/** @param {View} view @param {Loop | undefined} loop */
function showCharts(view, loop) {
  const { time, watts, held } = view.charts;
  find("#steps").hidden = !loop;
  find("#shares").hidden = !loop?.devices?.some(d => d.id !== "cpu");
  find("#copies").hidden = (held?.length ?? 0) < 2;
  find("#held").hidden = !held?.some(series => series.values.some(Boolean)) && !loop?.devices;
  find("#power").hidden = !watts;
  write(find("#step-title"), "Time per " + stepOf(loop));
  write(find("#step-now"), loop?.name ?? "");
  const tooFew = view.ended ? "There were too few samples to chart." : "The chart starts after two samples, a second apart.";
  for (const name of /** @type {(keyof typeof charts)[]} */ (Object.keys(charts))) {
    charts[name].show(time ?? [], view.charts[name] ?? [], tooFew);
  }
}

/** Returns a function that draws a view.
 * @param {(loop: string) => void} choose @param {import("./tuner.js").Steer} steer @returns {(view: View) => void} */
export function painter(choose, steer) {
  const showLoops = loopCards(choose);
  const showTuners = keyed(find("#tuners"), (/** @type {Tuner} */ tuner) => tuner.id, tuner => tunerCard(tuner, steer));
  return view => {
    const loops = view.report.loops ?? [], loop = loops.find(l => l.name === view.loop);
    document.title = view.program + " · Troika";
    write(find("#program"), view.program);
    write(find("#uptime"), view.uptime >= 1 ? format.duration(Math.round(view.uptime)) : "");
    find("#nothing").hidden = showTables(view) || loops.length > 0;
    find("#pause-all").hidden = find("#resume-all").hidden = loops.length === 0;
    showLoops(view);
    showSpeed(loop, view.report.devices);
    showTuners((loop?.tuning ?? []).toSorted((a, b) => Number(a.device === "all") - Number(b.device === "all")));
    fill(find("#sitting-out"), (loop?.devices ?? []).flatMap(d => d.reason ? note(d.id, "sits out: " + d.reason, d.reason.startsWith("failed")) : []));
    fill(find("#loop-notes"), [
      ...loop?.outcome ? [note(loop.name, format.outcome(loop.outcome))] : [],
      ...loop?.error ? [note("Its latest run ended early:", loop.error.replace(/^hybrid: /, ""))] : [],
    ]);
    showCharts(view, loop);
  };
}
