// A tuner's card: its state, its trials and a form for each parameter.

import { Chart } from "./chart.js";
import { copyOf, find, keyed, pill, write } from "./dom.js";
import * as format from "./format.js";

/** @typedef {(steering: Steering) => Promise<string>} Steer gives why the change was refused, or "" */

/** @param {Tuner} tuner @param {Steer} send @returns {import("./dom.js").Part<Tuner>} */
export function tunerCard(tuner, send) {
  const element = copyOf("tuner"), { id } = tuner;
  let refusal = "";
  /** @type {Steer} */
  const steer = async steering => {
    refusal = await send(steering);
    write(find(".problem", element), refusal);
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
      : tuner.history ? `Latest trials and the least so far, in time per ${unit}` : "No trials yet");
  };
  const chart = new Chart(find(".trials", element), "The time of each trial", 96, { format: format.seconds, pointAt });
  const showParams = keyed(find(".params", element), (/** @type {Param} */ p) => p.name + "=" + p.values, p => paramForm(id, p, steer));

  return {
    element,
    remove: () => chart.remove(),
    update(latest) {
      tuner = latest;
      const { device, phase, trials } = tuner;
      write(find("h2", element), device === "all" ? "Between devices" : device ? "Tuning on " + device : "Your parameters");
      pill(find(".pill", element), phase, phase === "holding" ? "good" : phase === "paused" ? "warn" : "busy");
      write(find(".pause", element), phase === "paused" ? "Resume" : "Pause");
      write(find(".gain", element), tuner.gain.toFixed(2) + "×");
      write(find(".summary", element), [
        "over the start", `${trials} trial${trials === 1 ? "" : "s"}`,
        tuner.size && `steps of ${format.count(tuner.size)}+ points`, tuner.outcome && format.outcome(tuner.outcome), device && id,
      ].filter(Boolean).join(" · "));
      write(find(".problem", element), refusal || (tuner.error ?? ""));
      showParams(tuner.params ?? []);

      const costs = (tuner.history ?? []).map(trial => trial.cost || null);
      let least = Infinity;
      const best = costs.map(cost => cost && (least = Math.min(least, cost)));
      find(".trials", element).hidden = costs.length === 0;
      chart.show(costs.map((_, i) => i), [{ name: "trial", values: costs }, { name: "least", values: best }]);
      if (!element.matches(":hover")) pointAt(null);
    },
  };
}

let fields = 0;

/** @param {string} tuner @param {Param} param @param {Steer} steer @returns {import("./dom.js").Part<Param>} */
function paramForm(tuner, param, steer) {
  const element = copyOf("param"), name = tuner + "." + param.name, release = find(".release", element);
  find(param.choices ? "input" : "select", element).remove();
  const field = /** @type {HTMLInputElement | HTMLSelectElement} */ (find("input, select", element));
  field.append(...(param.choices ?? []).map(choice => new Option(choice, choice)));
  Object.assign(field, { id: `field-${++fields}`, name: "value", title: param.values });
  find("label", element).setAttribute("for", field.id);
  write(find(".name", element), param.name);
  element.dataset.name = param.name;
  find(".pin", element).ariaLabel = "Pin " + param.name;
  release.ariaLabel = "Release " + param.name;

  // A draft is the user's, and is not overwritten until it is sent or given up.
  const discard = () => element.classList.remove("draft");
  const show = () => {
    const { value } = param;
    if (field instanceof HTMLSelectElement && ![...field.options].some(o => o.value === value)) field.add(new Option(value, value));
    if (field.value !== value) field.value = value;
  };
  field.oninput = () => element.classList.add("draft");
  field.onkeydown = event => {
    if (event.key === "Escape") {
      discard();
      show();
    } else if (event.key === "Enter" && field instanceof HTMLSelectElement) {
      event.preventDefault();
      find(".pin", element).click();
    }
  };
  element.onsubmit = async event => {
    event.preventDefault();
    if (!await steer({ set: { [name]: field.value } })) discard();
  };
  release.onclick = async () => {
    if (param.pinned && !await steer({ release: [name] })) discard();
  };

  return {
    element,
    update(latest) {
      param = latest;
      element.classList.toggle("pinned", param.pinned);
      release.ariaDisabled = String(!param.pinned); // "disabled" would drop the keyboard's focus
      write(find(".source", element), !param.pinned ? "" : param.source === "live" ? "pinned" : "pinned by " + param.source);
      if (!element.classList.contains("draft") && document.activeElement !== field) show();
    },
  };
}
