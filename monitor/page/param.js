// A parameter's form. Its field holds the value in use, unless the user is changing it; that value
// is then shown below the field.

import { copyOf, find, write } from "./dom.js";

/** The characters that a field is sure to show. */
const fieldLength = 9;
let fields = 0;
const isOpen = (/** @type {Element} */ field) => CSS.supports("selector(:open)") && field.matches(":open");

/** @param {string} tuner @param {Param} param @param {import("./tuner.js").Steer} steer @returns {import("./dom.js").Part<Param>} */
export function paramForm(tuner, param, steer) {
  const element = copyOf("param"), name = tuner + "." + param.name;
  const pin = find(".pin", element), release = find(".release", element), problem = find(".problem", element), hint = find(".hint", element);
  find(param.choices ? "input" : "select", element).remove();
  const field = /** @type {HTMLInputElement | HTMLSelectElement} */ (find("input, select", element));
  field.append(...(param.choices ?? []).map(choice => new Option(choice, choice)));
  Object.assign(field, { id: `field-${++fields}`, name: "value" });
  field.setAttribute("aria-describedby", hint.id = field.id + "-hint");
  find("label", element).setAttribute("for", field.id);
  write(find(".name", element), param.name);
  write(find(".range", element), param.values);
  element.dataset.name = param.name;
  pin.ariaLabel = "Pin " + param.name;
  release.ariaLabel = "Release " + param.name;

  function show() {
    const { value } = param, editing = element.classList.contains("draft") || isOpen(field);
    write(find(".in-use", element), editing || value.length > fieldLength ? value + " is in use" : "");
    if (editing || field.value === value) return;
    if (field instanceof HTMLSelectElement && ![...field.options].some(o => o.value === value)) field.add(new Option(value, value));
    field.value = value;
    if (field instanceof HTMLInputElement && document.activeElement === field) field.select(); // so that typing replaces it
  }
  /** @param {boolean} draft @param {string} refusal */
  function setDraft(draft, refusal = "") {
    element.classList.toggle("draft", draft);
    write(problem, refusal);
    show();
  }

  field.oninput = () => setDraft(true);
  field.onkeydown = event => {
    if (event.key === "Escape") {
      setDraft(false);
    } else if (event.key === "Enter" && field instanceof HTMLSelectElement) {
      event.preventDefault();
      pin.click();
    }
  };
  pin.onmousedown = event => event.preventDefault(); // some browsers give a button no focus, which would drop the draft
  element.addEventListener("focusout", event => {
    const abandoned = !element.contains(/** @type {Node | null} */ (event.relatedTarget)) && document.activeElement !== field;
    if (abandoned && element.classList.contains("draft")) setDraft(false);
  });
  element.onsubmit = async event => {
    event.preventDefault();
    const entry = field.value, refusal = await steer({ set: { [name]: entry } });
    if (field.value === entry || refusal) setDraft(false, refusal);
  };
  release.onclick = async () => {
    if (param.pinned) setDraft(false, await steer({ release: [name] }));
  };

  return {
    element,
    update(latest) {
      param = latest;
      element.classList.toggle("pinned", param.pinned);
      release.ariaDisabled = String(!param.pinned); // "disabled" would drop the keyboard's focus
      write(find(".source", element), !param.pinned ? "" : param.source === "live" ? "pinned" : "pinned by " + param.source);
      show();
    },
  };
}
