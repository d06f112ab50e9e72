// Building elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child || child === 0) parent.append(child instanceof Node ? child : String(child));
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/** @param {Element} element @param {Attributes | string} attributes @param {Child} children */
function build(element, attributes, children) {
  const given = typeof attributes === "string" ? { class: attributes || null } : attributes;
  for (const [name, value] of Object.entries(given)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0 || value === "") element.setAttribute(name, String(value));
  }
  append(element, children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} [attributes] or just the class
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  build(element, attributes, children);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  build(element, attributes, children);
  return element;
}

/** @param {Element} element */
function identity(element) {
  const marks = ["name", "aria-label"].map((name) => element.getAttribute(name));
  const row = element.closest("[data-key]")?.getAttribute("data-key");
  return `${element.tagName} ${row} ${marks.find(Boolean) ?? element.textContent}`;
}

/** Call before `root` is rebuilt; what it returns focuses the successor of what had the focus. */
export function focusKeeper(/** @type {HTMLElement} */ root) {
  const focused = document.activeElement;
  if (!focused || focused === root || !root.contains(focused)) return () => {};
  const wanted = identity(focused);
  return () => {
    const candidates = /** @type {HTMLElement[]} */ ([...root.querySelectorAll(focused.tagName)]);
    candidates.find((each) => identity(each) === wanted)?.focus({ preventScroll: true });
  };
}
