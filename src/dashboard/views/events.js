import { path } from "../app/api.js";
import { href } from "../app/router.js";
import { filterBar, timeFilter, timeQuery, typeFilter } from "../ui/filters.js";
import { code, emptyState, heading } from "../ui/parts.js";
import { pagedList } from "../ui/table.js";
import { createdColumn, tenantColumn } from "./cells.js";

/** @returns {import("../ui/table.js").Layout<HookEvent>} */
export const eventLayout = () => ({
  link: (row) => href(path`/events/${row.event_id}`),
  columns: [
    { title: "Event", kind: "main short", cell: (row) => row.type },
    tenantColumn(),
    { title: "Reference", kind: "wide", cell: (row) => row.reference },
    { title: "Id", kind: "minor muted", cell: (row) => code(row.event_id) },
    createdColumn,
  ],
});

/** @param {Params} params */
export function eventsView(params) {
  const { tenant, type, cursor, period } = params;
  const empty = () =>
    type || period
      ? emptyState("search", "No events match", "Try another type, or a longer time.")
      : emptyState("bolt", "No events yet", "They appear here as soon as they are published.");
  return [
    heading("Events", {
      about: "Everything that was accepted, whether or not it has been delivered.",
    }),
    filterBar(typeFilter(params), timeFilter(params)),
    pagedList("/events", { tenant, type, cursor, ...timeQuery(params) }, eventLayout(), empty),
  ];
}
