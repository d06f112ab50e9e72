import { mayManage } from "../app/session.js";
import { DEAD_REASONS } from "../app/words.js";
import {
  endpointFilter,
  filterBar,
  selectFilter,
  timeFilter,
  timeQuery,
  typeFilter,
} from "../ui/filters.js";
import { icon } from "../ui/icons.js";
import { badge, button, emptyState, heading } from "../ui/parts.js";
import { pagedList } from "../ui/table.js";
import { createdColumn, deliveryColumns, deliveryLink, tenantColumn } from "./cells.js";
import { runningReplays, startReplay } from "./replay.js";

/** @type {[string, string][]} */
const REASONS = Object.entries(DEAD_REASONS).map(([reason, [label]]) => [reason, label]);

/** @type {import("../ui/table.js").Column<Delivery>} */
const reasonColumn = {
  title: "Reason",
  cell: ({ reason }) => badge(DEAD_REASONS[reason ?? ""]?.[0] ?? reason, "bad"),
};

/** @param {Params} params */
export function deadLettersView(params) {
  const { tenant, reason, type, endpoint_id, period, cursor } = params;
  const scope = { tenant, type, endpoint_id, ...timeQuery(params) };
  const cells = deliveryColumns;
  const columns = [
    reasonColumn,
    cells.type,
    cells.endpoint,
    tenantColumn(),
    cells.result,
    cells.attempts,
    createdColumn,
  ];
  const empty = () =>
    reason || type || endpoint_id || period
      ? emptyState("search", "No dead letters match", "Try fewer filters, or a longer time.")
      : emptyState("check", "No dead letters", "No delivery has been given up.");
  const replay =
    mayManage() &&
    button(
      [icon("again"), "Replay in bulk"],
      () => startReplay({ ...scope, select: "dead" }),
      "primary",
    );
  return [
    heading("Dead letters", {
      about: "Deliveries that were given up. They are kept, and can be sent again.",
      actions: replay,
    }),
    runningReplays(tenant),
    filterBar(
      selectFilter("Reason", "reason", params, [["", "Any reason"], ...REASONS]),
      typeFilter(params),
      endpointFilter(params),
      timeFilter(params),
    ),
    pagedList(
      "/dead-letters",
      { ...scope, reason, cursor },
      { link: deliveryLink, columns },
      empty,
    ),
  ];
}
