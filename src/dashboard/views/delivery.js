import { get, getOrNull, path } from "../app/api.js";
import { href } from "../app/router.js";
import { mayManage, seesAllTenants } from "../app/session.js";
import { CANCEL_REASONS, DEAD_REASONS } from "../app/words.js";
import { icon } from "../ui/icons.js";
import { live } from "../ui/live.js";
import {
  button,
  code,
  columns,
  copyable,
  facts,
  heading,
  link,
  notice,
  relativeTime,
  section,
  time,
} from "../ui/parts.js";
import { payloadOf } from "../ui/payload.js";
import { endpointLabel, statusBadge } from "./cells.js";
import { cancel, discard, resend, resolve } from "./delivery_actions.js";
import { obstacle } from "./health.js";
import { timeline } from "./timeline.js";

/** @param {string} id */
async function load(id) {
  /** @type {Delivery} */
  const delivery = await get(path`/deliveries/${id}`);
  const { event_id, endpoint_id } = delivery;
  /** @type {[Page<Attempt>, Endpoint | null, Page<Delivery>]} */
  const [attempts, endpoint, listed] = await Promise.all([
    get("/attempts", { delivery_id: id, limit: 100 }),
    getOrNull(path`/endpoints/${endpoint_id}`),
    get("/deliveries", { event_id, endpoint_id, include: "event" }),
  ]);
  delivery.event = listed.data[0]?.event;
  return { delivery, attempts, endpoint };
}

/** Why it cannot be sent again; null if it can. @param {Delivery} delivery @param {Endpoint | null} endpoint */
function hindrance({ event }, endpoint) {
  if (!endpoint) return "its endpoint has been deleted";
  if (event?.erased) return "its data has been erased";
  return endpoint.status === "disabled" ? "its endpoint is disabled" : null;
}

/** @param {Delivery} delivery @param {Endpoint | null} endpoint */
function deadNotice(delivery, endpoint) {
  const why = hindrance(delivery, endpoint);
  return notice("bad", why ? "It was given up" : "It was given up, and is kept for you to resend", [
    DEAD_REASONS[delivery.reason ?? ""]?.[1],
    why && ` It cannot be resent, because ${why}.`,
  ]);
}

/** @param {Delivery} delivery @param {Endpoint | null} endpoint */
function waitingNotice({ next_attempt_at: due, attempt_count, blocked_by }, endpoint) {
  if (blocked_by) {
    return notice("info", "It is held to keep the order", [
      "It goes out after ",
      link(href(path`/deliveries/${blocked_by}`), "another delivery with the same ordering key"),
      ".",
    ]);
  }
  const held =
    endpoint &&
    (endpoint.status !== "active" || endpoint.health.next_probe_at || endpoint.health.held_until);
  const found = held && obstacle(endpoint);
  if (found) return notice(...found);
  if (due && Date.parse(due) > Date.now()) {
    return notice("info", attempt_count > 0 ? "It will be tried again" : "It is scheduled", [
      "The next attempt is due ",
      relativeTime(due),
      ".",
    ]);
  }
  if (endpoint?.pull)
    return notice("info", "It is waiting to be pulled", "It is handed out with a coming pull.");
  return notice(
    "info",
    "It is waiting for its turn",
    "It goes out as soon as the endpoint's limits allow.",
  );
}

/** @param {Delivery} delivery @param {Endpoint | null} endpoint */
function statusNotice(delivery, endpoint) {
  const reason = delivery.reason ?? "";
  switch (delivery.status) {
    case "pending":
      return waitingNotice(delivery, endpoint);
    case "dead":
      return deadNotice(delivery, endpoint);
    case "cancelled":
      return notice(
        "plain",
        reason === "purged" ? "It was discarded" : "It was cancelled",
        CANCEL_REASONS[reason],
      );
    case "needs_reconciliation":
      return notice(
        "warn",
        "The receiver may or may not have processed it",
        "To rule out a duplicate, it is not sent again until that is settled.",
      );
    default:
      return null;
  }
}

/** @param {Delivery} delivery @param {Endpoint | null} endpoint */
function actions(delivery, endpoint) {
  const { status } = delivery;
  if (status === "needs_reconciliation")
    return button("Resolve", () => resolve(delivery), "primary");
  return [
    (status === "pending" || status === "claimed") && button("Stop", () => cancel(delivery)),
    status === "dead" && button("Discard", () => discard([delivery])),
    status !== "claimed" &&
      !hindrance(delivery, endpoint) &&
      button(
        [icon("again"), "Resend"],
        () => resend(delivery),
        status === "delivered" ? "" : "primary",
      ),
  ];
}

/** @param {Delivery} delivery @param {Endpoint | null} endpoint */
function details(delivery, endpoint) {
  const { tenant, event } = delivery;
  return facts([
    [
      "Endpoint",
      endpoint ? link(href(path`/endpoints/${endpoint.id}`), endpointLabel(endpoint)) : "Deleted",
    ],
    ["Event", link(href(path`/events/${delivery.event_id}`), code(delivery.event_id))],
    ["Reference", copyable(event?.reference ?? null, "reference")],
    ["Ordering key", copyable(event?.ordering_key ?? null, "ordering key")],
    ["Tenant", seesAllTenants() && link(href("/tenants", { tenant }), tenant)],
    ["Id", copyable(delivery.id, "delivery id")],
    ["Receiver's result", copyable(delivery.result_id, "result id")],
    ["Finished", time(delivery.closed_at)],
  ]);
}

/** @param {Params} _params @param {string} id */
export function deliveryView(_params, id) {
  /** Made once, since it may be large. @type {HTMLElement | undefined} */
  let payload;
  let wasErased = false;
  /** @param {Awaited<ReturnType<typeof load>>} data */
  const render = ({ delivery, attempts, endpoint }) => {
    // The payload and the requests are loaded only once, and must not outlast an erasure.
    if (payload && delivery.event?.erased && !wasErased) dispatchEvent(new Event("hookd:changed"));
    wasErased = Boolean(delivery.event?.erased);
    payload ??= payloadOf(delivery.event_id);
    return [
      heading(delivery.type, {
        back: ["Deliveries", href("/deliveries")],
        badge: statusBadge(delivery),
        actions: mayManage() && actions(delivery, endpoint),
      }),
      statusNotice(delivery, endpoint),
      columns(
        [
          section("Timeline", timeline(delivery, attempts, endpoint?.url)),
          section("Payload", payload),
        ],
        section("Details", details(delivery, endpoint)),
      ),
    ];
  };
  return live(() => load(id), render, 1500);
}
