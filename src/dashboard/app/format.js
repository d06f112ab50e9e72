// Numbers and times as people read them.

import { productName } from "./brand.js";
import { inReadersWords } from "./refusals.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** @param {number} n */
export const number = (n) => n.toLocaleString("en");

/** @param {number} n */
export const shortNumber = (n) => n.toLocaleString("en", { notation: "compact" });

/** @param {number} n @param {string} one @param {string} [many] */
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** Rounds down, so that 100% means all. @param {number} part @param {number} whole */
export const percent = (part, whole) =>
  whole ? `${Math.floor((1000 * part) / whole) / 10}%` : "–";

/** @param {number | null | undefined} ms */
export function duration(ms) {
  if (ms === null || ms === undefined) return "–";
  return ms < 1000 ? `${Math.round(ms)} ms` : `${Number((ms / 1000).toFixed(1))} s`;
}

/** @param {number} ms */
function span(ms) {
  if (ms < MINUTE) return count(Math.floor(ms / 1000), "second");
  if (ms < HOUR) return count(Math.floor(ms / MINUTE), "minute");
  if (ms < 2 * DAY) return count(Math.floor(ms / HOUR), "hour");
  return count(Math.floor(ms / DAY), "day");
}

/** @param {string} time */
export function fromNow(time) {
  const ahead = Date.parse(time) - Date.now();
  if (Math.abs(ahead) < 1000) return "now";
  return ahead > 0 ? `in ${span(ahead)}` : `${span(-ahead)} ago`;
}

/** In the reader's own zone. @param {string} time */
export function dateTime(time) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const day = date.toLocaleDateString("en", { month: "short", day: "numeric", year });
  return `${day}, ${date.toLocaleTimeString("en-GB")}`;
}

/** As a datetime-local input takes it; empty for what is no time. @param {Query[string]} time */
export function localInput(time) {
  const date = new Date(time ?? "");
  return new Date(date.getTime() - date.getTimezoneOffset() * MINUTE).toJSON()?.slice(0, 16) ?? "";
}

/** The start of a step in a chart. Days are UTC's. @param {string} time @param {string} step */
export function stepLabel(time, step) {
  const date = new Date(time);
  return step === "day"
    ? date.toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" })
    : date.toLocaleTimeString("en-GB", { timeStyle: "short" });
}

/** Makes a sentence of one of the API's details. @param {string} detail */
export function sentence(detail) {
  const text = inReadersWords(detail);
  const start = text.startsWith(productName) ? text : text.charAt(0).toUpperCase() + text.slice(1);
  return /[.?!]$/.test(start) ? start : `${start}.`;
}
