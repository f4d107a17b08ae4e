// A tuner's card: its state, its trials and a form for each parameter.

import { Chart } from "./chart.js";
import { copyOf, find, keyed, pill, write } from "./dom.js";
import * as format from "./format.js";
import { paramForm } from "./param.js";

/** @typedef {(steering: Steering) => Promise<string>} Steer gives why the change was refused, or "" */

/** @type {Record<string, "good" | "busy" | "warn">} */
const tones = { holding: "good", searching: "busy", paused: "warn" };

/** @param {Tuner} tuner @returns {string[]} a figure, if there is one to give, and what it means */
function gainOf({ gain, gain_note: note, trials }) {
  if (note && gain === 1) return ["", "gain " + note];
  if (!note && Math.abs(gain - 1) < 0.005) return ["", trials ? "no gain over the start" : ""];
  return [gain.toFixed(2) + "×", note ?? "over the start"];
}

/** @param {Tuner} tuner @param {Steer} send @returns {import("./dom.js").Part<Tuner>} */
export function tunerCard(tuner, send) {
  const element = copyOf("tuner"), { id } = tuner, problem = find(":scope > .problem", element);
  let refusal = "";
  /** @type {Steer} */
  const steer = async steering => {
    refusal = await send(steering);
    write(problem, refusal);
    return refusal;
  };
  element.dataset.id = element.ariaLabel = find("h2", element).title = id;
  find(".pause", element).onclick = () => steer(tuner.phase === "paused" ? { resume: [id] } : { pause: [id] });
  find(".restart", element).onclick = () => steer({ restart: [id] });

  /** @param {number | null} index */
  const pointAt = index => {
    const trial = tuner.history?.[index ?? -1];
    const values = trial?.values.map((v, i) => `${tuner.params?.[i].name}=${v}`).join(" ");
    const unit = tuner.device ? "point" : "unit of work";
    write(find(".trial", element), trial ? `${trial.failed ? "failed" : format.seconds(trial.cost)}: ${values}`
      : (tuner.history?.length ?? 0) > 1 ? `Latest trials and the least so far, in time per ${unit}` : "");
  };
  const chart = new Chart(find(".trials", element), "The time of each trial", 96, { format: format.seconds, pointAt, blank: "Every trial has failed." });
  const showParams = keyed(find(".params", element), (/** @type {Param} */ p) => p.name + "=" + p.values, p => paramForm(id, p, send));

  return {
    element,
    remove: () => chart.remove(),
    update(latest) {
      tuner = latest;
      const { device, phase, trials } = tuner;
      write(find("h2", element), device === "all" ? "Between devices" : device ? "Tuning on " + device : "Your parameters");
      const over = document.body.classList.contains("over"), state = over && phase === "searching" ? "unfinished" : phase;
      pill(find(".pill", element), state, tones[state] ?? "");
      write(find(".pause", element), phase === "paused" ? "Resume" : "Pause");
      const [gain, meaning] = gainOf(tuner);
      pill(find(".gain", element), gain, tuner.gain < 1 ? "warn" : tuner.gain_note ? "" : "good");
      write(find(".summary", element), [
        phase === "idle" && (device === "all" ? "one device has all the work" : device + " has no share"), meaning, format.counted(trials, "trial"),
        tuner.size && `steps of ${format.count(tuner.size)}+ points`, tuner.outcome && format.outcome(tuner.outcome), device && id,
      ].filter(Boolean).join(" · "));
      write(problem, refusal || (tuner.error ?? ""));
      showParams(tuner.params ?? []);

      const costs = (tuner.history ?? []).map(trial => trial.cost || null);
      let least = Infinity;
      const best = costs.map(cost => cost && (least = Math.min(least, cost)));
      chart.show(costs.map((_, i) => i), [{ name: "trial", values: costs }, { name: "least", values: best }], "Too few trials to chart.");
      if (!element.matches(":hover")) pointAt(null);
    },
  };
}
