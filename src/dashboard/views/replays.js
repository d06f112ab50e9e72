// Past replays, discards and drills, and the missed events that still call for a replay.

import { path } from "../app/api.js";
import { count, number } from "../app/format.js";
import { href } from "../app/router.js";
import { mayManage } from "../app/session.js";
import { DRILL_STATUSES, say, term } from "../app/words.js";
import { h } from "../ui/dom.js";
import { endpointFilter, filterBar, tabs } from "../ui/filters.js";
import { icon } from "../ui/icons.js";
import { badge, button, emptyState, heading, muted, time } from "../ui/parts.js";
import { pagedList } from "../ui/table.js";
import { endpointName, tenantColumn } from "./cells.js";
import { whatOf } from "./replay.js";
import { gapScope, startReplay } from "./replay_actions.js";
import { headline, replayBadge, shareBar } from "./replay_progress.js";

/** @template Row @typedef {import("../ui/table.js").Layout<Row>} Layout */

/** @type {import("../ui/table.js").Column<{endpoint_id: string | null}>} */
const endpointColumn = {
  title: "Endpoint",
  kind: "wide muted",
  cell: ({ endpoint_id: id }) => (id ? endpointName(id) : "All endpoints"),
};

/** @type {import("../ui/table.js").Column<{created_at: string}>} */
const startedColumn = { title: "Started", kind: "end muted", cell: (row) => time(row.created_at) };

/** @returns {Layout<Replay>} */
function replayLayout() {
  const tenants = tenantColumn();
  return {
    link: (row) => href(path`/replays/${row.id}`),
    columns: [
      { title: "Status", cell: replayBadge },
      {
        title: "What",
        kind: "main short",
        cell: (row) => [whatOf(row), h("small", "", row.automatic && "Automatic · ", row.id)],
      },
      endpointColumn,
      tenants && { ...tenants, cell: (row) => row.tenant || muted("All") },
      { title: "Outcome", kind: "outcome", cell: (row) => [headline(row), shareBar(row)] },
      startedColumn,
    ],
  };
}

/** @returns {Layout<Drill>} */
const drillLayout = () => ({
  link: (row) => href(path`/drills/${row.id}`),
  columns: [
    { title: "Status", cell: (row) => badge(...DRILL_STATUSES[row.status]) },
    { title: "Event", kind: "main short", cell: (row) => [row.type, h("small", "", row.id)] },
    endpointColumn,
    tenantColumn(),
    { title: "Sent", cell: (row) => count(row.copies, "copy", "copies") },
    startedColumn,
  ],
});

/** @returns {Layout<Gap>} */
const gapLayout = () => ({
  above: () => h("header", "", h("h2", "", "Missed while an endpoint was disabled")),
  link: (row) => href(path`/endpoints/${row.endpoint_id}`),
  columns: [
    { ...endpointColumn, kind: "main wide" },
    tenantColumn(),
    { title: "Disabled", kind: "muted", cell: (row) => [time(row.since), " to ", time(row.until)] },
    {
      title: "Missed",
      kind: "named end",
      cell: ({ missed }) => (missed === null ? muted("Counting") : number(missed)),
    },
    mayManage() && {
      title: "",
      kind: "end",
      cell: (row) => button("Replay", () => startReplay(gapScope(row)), "small"),
    },
  ],
});

/** @param {Params} params */
function list({ show, tenant, endpoint_id, cursor }) {
  const query = { tenant, endpoint_id, cursor };
  const none = (/** @type {string} */ what, /** @type {string} */ about) => () =>
    emptyState("again", `No ${what}${endpoint_id ? " of this endpoint alone" : ""}`, about);
  if (show === "drills") {
    const about = "One is started from an endpoint's page.";
    return pagedList("/drills", query, drillLayout(), none(`${term("drill")}s`, about));
  }
  const [route, empty] =
    show === "discards"
      ? ["/purges", none("discards", `They are listed when ${term("dead letters")} go in bulk.`)]
      : ["/replays", none("replays", "A replay sends many events again, after a dry run.")];
  return pagedList(route, { ...query, dry_run: "false" }, replayLayout(), empty);
}

/** @param {Params} params */
export function replaysView(params) {
  const { show, tenant, endpoint_id } = params;
  const start = () => startReplay({ tenant, endpoint_id });
  const gaps = () => pagedList("/gaps", { tenant, endpoint_id, limit: 5 }, gapLayout(), () => null);
  return [
    heading("Replays", {
      about: "What was sent again in bulk, discarded, or tried out, and how it went.",
      actions: mayManage() && button([icon("again"), "Replay in bulk"], start, "primary"),
    }),
    !show && h("section", "gaps quiet", gaps()),
    filterBar(
      tabs("Kind", "show", show, [
        ["", "Replays"],
        ["discards", "Discards"],
        ["drills", say("Drills", "Receiver checks")],
      ]),
      endpointFilter(params),
    ),
    list(params),
  ];
}
