// The counts of a catch-up, as its dialog and its page both show them.

import { number } from "../app/format.js";
import { term } from "../app/words.js";
import { h } from "../ui/dom.js";

/** @param {string} kind */
const kindName = (kind) =>
  ({ dead: term("Dead letters"), missed: "Missed while disabled" })[kind] ??
  "Waiting to be tried again";

/** @type {Record<string, string>} */
const SKIPS = {
  needs_force: "may already have been processed, and can only be resent one by one",
  erased: "had their data erased",
  already_queued: "were already on their way",
  changed_meanwhile: "had been dealt with meanwhile",
  endpoint_disabled: "met a disabled endpoint",
  endpoint_deleted: "met a deleted endpoint",
};

/** @template Item @param {Item[]} items @param {(item: Item) => number} value */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/** @template {{kind: string}} Item @param {Item[]} parts @param {(ofOneKind: Item[]) => Child} value */
export function byKind(parts, value) {
  const names = new Set(parts.map(({ kind }) => kindName(kind)));
  const row = (/** @type {string} */ name) =>
    h(
      "div",
      "",
      h("dt", "", name),
      h("dd", "", value(parts.filter(({ kind }) => kindName(kind) === name))),
    );
  return h("dl", "tally", [...names].map(row));
}

/** @param {{skipped: Record<string, number>}[]} parts */
export function skips(parts) {
  return Object.entries(SKIPS).map(([reason, why]) => {
    const n = sum(parts, ({ skipped }) => skipped[reason] ?? 0);
    return n > 0 && h("p", "muted", `Left out: ${number(n)} that ${why}.`);
  });
}
