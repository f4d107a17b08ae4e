// Building and updating the page. Text goes in only as text nodes, never as markup.

/** Returns the element that the page is known to have.
 * @param {string} selector @param {ParentNode} within @returns {HTMLElement} */
export const find = (selector, within = document) => /** @type {HTMLElement} */ (within.querySelector(selector));

/** @param {string} id of a template */
export const copyOf = id =>
  /** @type {HTMLElement} */ (/** @type {HTMLTemplateElement} */ (find("template#" + id)).content.children[0].cloneNode(true));

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** Leaves equal text alone, so that a selection survives and a screen reader stays quiet.
 * @param {HTMLElement} element @param {string} text */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {HTMLElement} element @param {string} text @param {"good" | "busy" | "warn" | "bad" | ""} tone */
export function pill(element, text, tone) {
  write(element, text);
  element.dataset.tone = tone;
  return element;
}

/** Replaces an element's children, unless they would be the same.
 * @param {HTMLElement} parent @param {HTMLElement[]} children */
export function fill(parent, children) {
  if (children.length !== parent.children.length || children.some((c, i) => !c.isEqualNode(parent.children[i]))) {
    parent.replaceChildren(...children);
  }
}

/** @template T @typedef {{element: HTMLElement, update: (item: T) => void, remove?: () => void}} Part */

/** Returns a function that shows a list. An item keeps its element, and so its focus and any half-typed value.
 * @template T @param {HTMLElement} parent @param {(item: T) => string} keyOf @param {(item: T) => Part<T>} create
 * @returns {(items: T[]) => void} */
export function keyed(parent, keyOf, create) {
  /** @type {Map<string, Part<T>>} */
  const parts = new Map();
  return items => {
    const keys = new Set(items.map(keyOf));
    for (const [key, part] of parts) {
      if (keys.has(key)) continue;
      part.remove?.();
      part.element.remove();
      parts.delete(key);
    }
    items.forEach((item, i) => {
      const part = parts.get(keyOf(item)) ?? create(item);
      parts.set(keyOf(item), part);
      if (parent.children[i] !== part.element) parent.insertBefore(part.element, parent.children[i] ?? null);
      part.update(item);
    });
  };
}

export const palette = ["#3b82f6", "#14b8a6", "#f59e0b", "#a855f7", "#ec4899", "#84cc16", "#06b6d4", "#f97316"];
const devices = ["cpu"];

/** A device has one colour all over the page. @param {string} id */
export function colourOf(id) {
  if (!devices.includes(id)) devices.push(id);
  return palette[devices.indexOf(id) % palette.length];
}

/** @param {HTMLElement} element @param {string} colour */
export function painted(element, colour) {
  element.style.background = colour;
  return element;
}

/** One stretch of a bar. @param {number} fraction @param {string} colour @param {string} title */
export function stretch(fraction, colour, title = "") {
  const element = Object.assign(painted(make("span", ""), colour), { title });
  element.style.width = (100 * fraction).toFixed(1) + "%";
  return element;
}

/** @param {string} subject @param {string} text */
export const note = (subject, text, alarming = false) => make("p", alarming ? "note alarming" : "note", make("b", "", subject), " " + text);
