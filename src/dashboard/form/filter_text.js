// A filter as rows of text that a person can type, and back. Values stay JSON text throughout.

import { isJson, partsOf } from "../app/json.js";
import { invalid, json, objectText } from "./parts.js";

/** @typedef {{field: string, operator: string, value: string}} Condition as typed */

/** `missing` is the API's `"exists": false`. @type {[string, string][]} */
export const OPERATORS = [
  ["eq", "is"],
  ["ne", "is not"],
  ["in", "is one of"],
  ["gt", "is more than"],
  ["gte", "is at least"],
  ["lt", "is less than"],
  ["lte", "is at most"],
  ["prefix", "starts with"],
  ["contains", "is a list with"],
  ["exists", "is present"],
  ["missing", "is missing"],
];

/** @param {string} operator */
export const takesValue = (operator) => operator !== "exists" && operator !== "missing";

/** One step of a JSON Pointer. @param {string} name */
export const pointerStep = (name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;

/** Takes `customer.plan` and `items[0].sku` as well as a pointer. A lone dot is all of the data. @param {string} field */
function pointerOf(field) {
  if (field.startsWith("/")) return field;
  const names = field.split(/[.[\]]/).filter(Boolean);
  return names.map(pointerStep).join("");
}

/** @param {string} pointer */
export function fieldOf(pointer) {
  const dotted = pointer.slice(1).replaceAll("/", ".").trim() || ".";
  return pointerOf(dotted) === pointer ? dotted : pointer;
}

/** What is a JSON scalar as typed stays one, and all else is text. @param {string} typed */
const scalarOf = (typed) => (isJson(typed) && !/^[[{]/.test(typed) ? typed : json(typed));

/** Text goes without its quotes wherever that is read back the same. @param {string} scalar */
function typedOf(scalar) {
  const text = scalar.startsWith('"') ? JSON.parse(scalar) : "";
  const isPlain = text && text === text.trim() && !/[,"\p{Cc}[]/u.test(text) && !isJson(text);
  return isPlain ? text : scalar;
}

/** @param {Condition} condition */
function operandOf({ operator, value }) {
  if (!takesValue(operator)) return json(operator === "exists");
  if (operator === "prefix") return value.startsWith('"') ? scalarOf(value) : json(value);
  if (operator !== "in") return scalarOf(value);
  if (value.startsWith("[") && isJson(value)) return value;
  const items = value.match(/(?:"(?:[^"\\]|\\.)*"|[^,])+/g) ?? [];
  return `[${items
    .map((item) => item.trim())
    .filter(Boolean)
    .map(scalarOf)}]`;
}

/** @param {string} pointer @param {string} operator @param {string} operand @returns {Condition} */
function conditionOf(pointer, operator, operand) {
  const field = fieldOf(pointer);
  if (operator === "exists")
    return { field, operator: operand === "true" ? "exists" : "missing", value: "" };
  const scalars = operator === "in" ? partsOf(operand).map(([, item]) => item) : [operand];
  return { field, operator, value: scalars.map(typedOf).join(", ") || "[]" };
}

/** The alternatives of a stored filter. @param {string} text @returns {Condition[][]} */
export function conditionsOf(text) {
  if (text === "null") return [];
  const alternatives = text.startsWith("[") ? partsOf(text).map(([, item]) => item) : [text];
  return alternatives.map((alternative) =>
    partsOf(alternative).flatMap(([pointer, test]) =>
      test.startsWith("{")
        ? partsOf(test).map(([operator, operand]) => conditionOf(pointer, operator, operand))
        : [conditionOf(pointer, "eq", test)],
    ),
  );
}

/** @param {Condition[]} conditions */
function alternativeText(conditions) {
  /** @type {Map<string, FieldTexts>} */
  const tests = new Map();
  for (const condition of conditions) {
    const { field, operator, value } = condition;
    if (!field) throw invalid("filter", "a condition has no field");
    if (!value && takesValue(operator))
      throw invalid("filter", `the condition on "${field}" has no value. For empty text, type ""`);
    const name = takesValue(operator) ? operator : "exists";
    const test = tests.get(pointerOf(field)) ?? {};
    if (name in test)
      throw invalid("filter", `"${field}" has the same kind of condition twice. Keep one`);
    tests.set(pointerOf(field), { ...test, [name]: operandOf(condition) });
  }
  return objectText(
    Object.fromEntries([...tests].map(([pointer, test]) => [pointer, objectText(test)])),
  );
}

/** Rows that were left blank do not count. @param {Condition[][]} alternatives */
export function filterText(alternatives) {
  const texts = alternatives
    .map((conditions) => conditions.filter(({ field, value }) => field || value))
    .filter((conditions) => conditions.length > 0)
    .map(alternativeText);
  return texts.length > 1 ? `[${texts}]` : (texts[0] ?? "null");
}

/** @param {Condition} condition */
export function conditionInWords({ field, operator, value }) {
  return [field, OPERATORS.find(([name]) => name === operator)?.[1], value].join(" ").trim();
}
