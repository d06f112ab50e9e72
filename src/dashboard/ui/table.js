// Tables, and the paged lists that fill them.

import { get } from "../app/api.js";
import { go, hrefWith } from "../app/router.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { emptyState } from "./parts.js";

const PAGE_SIZE = 25;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {string} [kind] "main" holds the row's link; "wide" may be cut short; "minor" is left
 *   out on a phone; "end" is set to the right
 */

/**
 * @template Row
 * @typedef {object} Layout
 * @property {(Column<Row> | false)[]} columns
 * @property {(row: Row) => string} [link]
 */

/** @template Row @param {Row} row @param {Column<Row>[]} columns @param {string} [target] */
function tableRow(row, columns, target) {
  const cells = columns.map(({ cell, kind = "" }) =>
    h(
      "td",
      kind,
      target && kind.includes("main") ? h("a", { href: target }, cell(row)) : cell(row),
    ),
  );
  const onclick = (/** @type {MouseEvent} */ event) => {
    const onControl = event.target instanceof Element && event.target.closest("a, button");
    if (target && !onControl && getSelection()?.type !== "Range") go(target);
  };
  return h("tr", { "data-key": target, onclick }, cells);
}

/** @template Row @param {Row[]} rows @param {Layout<Row>} layout */
export function table(rows, layout) {
  const columns = layout.columns.filter((column) => column !== false);
  const titles = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  return h(
    "table",
    "",
    h("thead", "", h("tr", "", titles)),
    h(
      "tbody",
      "",
      rows.map((row) => tableRow(row, columns, layout.link?.(row))),
    ),
  );
}

/** @param {Query["cursor"]} cursor @param {string | null} next */
function pager(cursor, next) {
  if (!cursor && !next) return null;
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    cursor && h("a", { class: "button small", href: hrefWith({}) }, "Newest"),
    next && h("a", { class: "button small", href: hrefWith({ cursor: next }) }, "Older"),
  );
}

function noneYet() {
  return emptyState(
    "search",
    "No match in this stretch",
    "There may be some among the older ones.",
  );
}

/**
 * One page of one of the API's lists. The page's cursor is part of the address.
 * @template Row
 * @param {string} route @param {Query} query @param {Layout<Row>} layout @param {() => Child} empty
 */
export function pagedList(route, query, layout, empty) {
  /** @param {Page<Row>} page */
  const render = ({ data, next_cursor }) => [
    data.length > 0 ? table(data, layout) : next_cursor ? noneYet() : empty(),
    pager(query.cursor, next_cursor),
  ];
  return live(() => get(route, { limit: PAGE_SIZE, ...query }), render);
}
