import { mayManage } from "../app/session.js";
import { button, emptyState, heading } from "../ui/parts.js";
import { pagedList } from "../ui/table.js";
import { createdColumn, deliveryColumns, deliveryLink, tenantColumn } from "./cells.js";
import { resolve } from "./delivery_actions.js";

/** @type {import("../ui/table.js").Column<Delivery>} */
const resolveColumn = {
  title: "Decision",
  kind: "end",
  cell: (row) => button("Resolve", () => resolve(row), "small"),
};

/** @param {Params} params */
export function reviewView({ tenant, cursor }) {
  const { type, endpoint, result } = deliveryColumns;
  const columns = [
    type,
    endpoint,
    tenantColumn(),
    result,
    createdColumn,
    mayManage() && resolveColumn,
  ];
  const empty = () =>
    emptyState("check", "Nothing to review", "The outcome of every delivery is known.");
  return [
    heading("Review", {
      about:
        "These may or may not have been processed, and are not sent again until someone decides.",
    }),
    pagedList(
      "/deliveries",
      { tenant, cursor, status: "needs_reconciliation" },
      { link: deliveryLink, columns },
      empty,
    ),
  ];
}
