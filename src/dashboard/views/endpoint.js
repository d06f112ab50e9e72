import { get, path } from "../app/api.js";
import { count } from "../app/format.js";
import { href } from "../app/router.js";
import { mayManage, seesAllTenants } from "../app/session.js";
import { GUARANTEES } from "../app/words.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { live } from "../ui/live.js";
import {
  button,
  code,
  columns,
  copyable,
  emptyState,
  facts,
  heading,
  link,
  notice,
  relativeTime,
  section,
  time,
} from "../ui/parts.js";
import { table } from "../ui/table.js";
import { attemptCharts, figures, rangeQuery, rangeTabs } from "./activity.js";
import { createdColumn, deliveryColumns, deliveryLink } from "./cells.js";
import { runDrill } from "./drill.js";
import {
  deleteEndpoint,
  disableEndpoint,
  revealSecret,
  rotateSecret,
  sendTest,
  setStatus,
} from "./endpoint_actions.js";
import { editEndpoint } from "./endpoint_form.js";
import { healthBadge, obstacle } from "./health.js";
import { startReplay } from "./replay.js";

/** @param {Endpoint} endpoint */
function actions(endpoint) {
  const { status } = endpoint;
  return [
    status === "active" && button("Pause", () => setStatus(endpoint, "paused", "Endpoint paused")),
    status === "paused" &&
      button("Resume", () => setStatus(endpoint, "active", "Endpoint resumed")),
    status === "disabled" &&
      button("Enable", () => setStatus(endpoint, "active", "Endpoint enabled")),
    button("Edit", () => editEndpoint(endpoint)),
    status !== "disabled" &&
      button([icon("send"), "Send test"], () => sendTest(endpoint), "primary"),
  ];
}

/** @param {Endpoint} endpoint */
function healthNotice(endpoint) {
  const found = obstacle(endpoint);
  const canReset =
    mayManage() && endpoint.status === "active" && endpoint.health.state === "breaker_open";
  return (
    found &&
    notice(
      ...found,
      canReset && button("Try again now", () => setStatus(endpoint, "active", "Sending again")),
    )
  );
}

/** @param {Endpoint} endpoint */
function details(endpoint) {
  const codes = (/** @type {string[] | null} */ names) =>
    names?.length ? h("span", "chips", names.map(code)) : null;
  return facts([
    ["Id", copyable(endpoint.id, "endpoint id")],
    ["Tenant", seesAllTenants() && link(href("/", { tenant: endpoint.tenant }), endpoint.tenant)],
    ["Listens to", codes(endpoint.event_types) ?? "All events"],
    ["Channels", codes(endpoint.channels)],
    ["Last success", relativeTime(endpoint.health.last_success_at) ?? "None yet"],
    ["Guarantee", GUARANTEES[endpoint.guarantee ?? ""]],
    [
      "Gaps between attempts",
      endpoint.retry_schedule && (endpoint.retry_schedule.join(", ") || "No retries"),
    ],
    ["Timeout", endpoint.timeout],
    ["Requests at once", endpoint.max_concurrency],
    ["Requests a second", endpoint.rate_limit],
    ["Headers", codes(Object.keys(endpoint.headers))],
    ["Look-up URL", endpoint.reconcile_url],
    ["Alerts go to", endpoint.email],
    ["Added", time(endpoint.created_at)],
  ]);
}

/** @param {Endpoint} endpoint */
function tools(endpoint) {
  const tool = (
    /** @type {string} */ title,
    /** @type {string} */ about,
    /** @type {Child[]} */ ...buttons
  ) => section(title, [h("p", "muted", about), h("div", "actions", buttons)]);
  const small = (
    /** @type {string} */ label,
    /** @type {(endpoint: Endpoint) => unknown} */ action,
  ) => button(label, () => action(endpoint), "small");
  return [
    tool(
      "Signing secret",
      `Requests are signed with the ${endpoint.signature} scheme.`,
      small("Reveal", revealSecret),
      small("Rotate", rotateSecret),
    ),
    tool(
      "Replays and drills",
      "Catch up after an outage, or test how duplicates are handled.",
      small("Replay", ({ id }) => startReplay({ endpoint_id: id })),
      small("Run a drill", runDrill),
    ),
    tool(
      "Stop sending",
      "A disabled endpoint can be enabled again.",
      endpoint.status !== "disabled" && small("Disable", disableEndpoint),
      small("Delete", deleteEndpoint),
    ),
  ];
}

/** @param {string} id @param {Params} params */
function activity(id, params) {
  const deadLetters = link(href("/dead-letters", { endpoint_id: id }), "See and replay");
  const render = (/** @type {Stats} */ stats) =>
    h(
      "div",
      "stack",
      figures(stats),
      attemptCharts(stats),
      stats.dead_letters > 0 &&
        notice(
          "warn",
          count(stats.dead_letters, "dead letter"),
          "Given up, and kept to be sent again.",
          deadLetters,
        ),
    );
  return section(
    "Activity",
    live(() => get(path`/endpoints/${id}/stats`, rangeQuery(params)), render),
    rangeTabs(params),
  );
}

/** @param {string} id */
function latestDeliveries(id) {
  const { status, type, result, attempts } = deliveryColumns;
  const layout = {
    link: deliveryLink,
    columns: [status, { ...type, kind: "main wide" }, result, attempts, createdColumn],
  };
  const render = (/** @type {Page<Delivery>} */ { data }) =>
    data.length > 0
      ? table(data, layout)
      : emptyState("send", "No deliveries yet", "They appear here as events happen.");
  return section(
    "Latest deliveries",
    live(() => get("/deliveries", { endpoint_id: id, limit: 12 }), render),
    link(href("/deliveries", { endpoint_id: id }), "See all"),
  );
}

/** @param {Params} params @param {string} id */
export function endpointView(params, id) {
  // Made once, so that they outlive each change of the endpoint's health.
  /** @type {Child[] | undefined} */
  let parts;
  /** @param {Endpoint} endpoint */
  const render = (endpoint) => {
    parts ??= [activity(id, params), latestDeliveries(id)];
    return [
      heading(endpoint.url, {
        back: ["Endpoints", href("/endpoints")],
        badge: healthBadge(endpoint),
        about: endpoint.description,
        actions: mayManage() && actions(endpoint),
      }),
      healthNotice(endpoint),
      parts[0],
      columns(parts[1], [section("Details", details(endpoint)), mayManage() && tools(endpoint)]),
    ];
  };
  return live(() => get(path`/endpoints/${id}`), render);
}
