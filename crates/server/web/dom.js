// Builds elements. Text only ever becomes a text node, so that markup in a message stays text.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 * @returns {E}
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    element.setAttribute(name, String(value));
  show(element, ...children);
  return element;
}

/**
 * Replaces what `element` holds.
 * @param {Element} element
 * @param {...Child} children
 * @returns {void}
 */
export function show(element, ...children) {
  element.replaceChildren(
    ...children.flatMap((child) => (child ? [child] : [])),
  );
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes, ...children) {
  return fill(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
}

/**
 * @param {string} label
 * @param {() => unknown} act
 * @param {Record<string, string>} attributes
 * @returns {HTMLButtonElement}
 */
export function button(label, act, attributes = {}) {
  const made = h("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", act);
  return made;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function part(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no ${id}.`);
  return found;
}

/**
 * A part that has a value.
 * @param {string} id
 * @returns {HTMLInputElement}
 */
export function field(id) {
  return /** @type {HTMLInputElement} */ (part(id));
}

/**
 * @param {string} id
 * @param {() => unknown} act
 * @returns {void}
 */
export function onSubmit(id, act) {
  part(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}

/**
 * A message, with its speaker's name for a screen reader.
 * @param {string} role
 * @param {string} speaker
 * @param {string} text
 * @param {...Child} below
 * @returns {HTMLElement}
 */
export function bubble(role, speaker, text, ...below) {
  return h(
    "div",
    { class: `turn ${role}` },
    h("span", { class: "unseen" }, `${speaker}:`),
    h("p", { class: "said", dir: "auto" }, text),
    ...below,
  );
}
