import { DELIVERY_STATUSES } from "../app/words.js";
import {
  endpointFilter,
  filterBar,
  selectFilter,
  timeFilter,
  timeQuery,
  typeFilter,
} from "../ui/filters.js";
import { emptyState, heading } from "../ui/parts.js";
import { pagedList } from "../ui/table.js";
import { createdColumn, deliveryColumns, deliveryLink, tenantColumn } from "./cells.js";

/**
 * "claimed" is left out: it lasts moments, and no index can find it in a large backlog.
 * @type {[string, string][]}
 */
const STATUSES = Object.entries(DELIVERY_STATUSES)
  .filter(([status]) => status !== "claimed")
  .map(([status, [label]]) => [status, status === "pending" ? "Waiting or retrying" : label]);

/** @param {Params} params */
export function deliveriesView(params) {
  const { tenant, status, type, endpoint_id, period, cursor } = params;
  const cells = deliveryColumns;
  const columns = [
    cells.status,
    cells.type,
    cells.endpoint,
    tenantColumn(),
    cells.result,
    cells.attempts,
    createdColumn,
  ];
  const empty = () =>
    status || type || endpoint_id || period
      ? emptyState("search", "No deliveries match", "Try fewer filters, or a longer time.")
      : emptyState(
          "send",
          "No deliveries yet",
          "One is made for each endpoint that wants an event.",
        );
  return [
    heading("Deliveries", { about: "Each is one event on its way to one endpoint." }),
    filterBar(
      selectFilter("Status", "status", params, [["", "Any status"], ...STATUSES]),
      typeFilter(params),
      endpointFilter(params),
      timeFilter(params),
    ),
    pagedList(
      "/deliveries",
      { tenant, status, type, endpoint_id, cursor, ...timeQuery(params) },
      { link: deliveryLink, columns },
      empty,
    ),
  ];
}
