// Labelled fields. Each is named as the API names it, so that a refusal finds its field.

import { h } from "./dom.js";

/** @param {string} label @param {HTMLElement} control @param {string} [help] */
function field(label, control, help) {
  control.id = `field-${control.getAttribute("name")}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  return h(
    "div",
    "field",
    h("label", { for: control.id }, label),
    control,
    help && h("small", { id: `${control.id}-help` }, help),
  );
}

/** @param {string} label @param {string} name @param {import("./dom.js").Attributes & {help?: string}} [options] */
export function textField(label, name, { help, ...attributes } = {}) {
  return field(
    label,
    h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }),
    help,
  );
}

/** @param {string} label @param {string} name @param {string} value @param {string} [help] */
export function linesField(label, name, value, help) {
  return field(label, h("textarea", { name, rows: 3, spellcheck: "false" }, value), help);
}

/** @param {string} label @param {string} name @param {[string, string][]} choices @param {{value?: string | null, help?: string}} [options] */
export function selectField(label, name, choices, { value: chosen, help } = {}) {
  const options = choices.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return field(label, h("select", { name }, options), help);
}

/** A checkbox, or a radio button. @param {Child} label @param {string} name @param {import("./dom.js").Attributes & {help?: string | null}} [options] */
export function choice(label, name, { help, ...attributes } = {}) {
  return h(
    "label",
    "choice",
    h("input", { type: "checkbox", name, ...attributes }),
    h("span", "", label, help && h("small", "", help)),
  );
}

/** Null if left empty. @param {FormData} values @param {string} name */
export const textOf = (values, name) => String(values.get(name) ?? "").trim() || null;

/** Items set apart by commas or lines; null if none. @param {FormData} values @param {string} name */
export function listOf(values, name) {
  const items = (textOf(values, name) ?? "")
    .split(/[,\n]/)
    .map((item) => item.trim())
    .filter(Boolean);
  return items.length > 0 ? items : null;
}

/** @param {FormData} values @param {string} name */
export const numberOf = (values, name) => (textOf(values, name) ? Number(values.get(name)) : null);
