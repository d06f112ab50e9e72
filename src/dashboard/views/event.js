import { get, getMany, path } from "../app/api.js";
import { href } from "../app/router.js";
import { seesAllTenants } from "../app/session.js";
import { live } from "../ui/live.js";
import { columns, copyable, facts, heading, link, section, time } from "../ui/parts.js";
import { payloadOf } from "../ui/payload.js";
import { table } from "../ui/table.js";
import { deliveryColumns, deliveryLink } from "./cells.js";
import { whyNoDelivery } from "./unmatched.js";

/** @param {HookEvent} event */
function deliveries(event) {
  const { status, endpoint, result, attempts } = deliveryColumns;
  const layout = {
    link: deliveryLink,
    columns: [status, { ...endpoint, kind: "main wide" }, result, attempts],
  };
  const render = (/** @type {Delivery[]} */ rows) =>
    rows.length > 0 ? table(rows, layout) : whyNoDelivery(event);
  return live(() => getMany("/deliveries", { event_id: event.event_id }), render);
}

/** @param {HookEvent} event */
function details(event) {
  return facts([
    ["Id", copyable(event.event_id, "event id")],
    ["Tenant", seesAllTenants() && link(href("/", { tenant: event.tenant }), event.tenant)],
    ["Reference", copyable(event.reference, "reference")],
    ["Idempotency key", copyable(event.idempotency_key, "idempotency key")],
    ["Channels", event.channels?.join(", ")],
    ["Happened", time(event.timestamp)],
    ["Accepted", time(event.created_at)],
    ["Not sent before", time(event.deliver_at)],
  ]);
}

/** @param {Params} _params @param {string} id */
export function eventView(_params, id) {
  const render = (/** @type {HookEvent} */ event) => [
    heading(event.type, { back: ["Events", href("/events")] }),
    columns(
      [section("Deliveries", deliveries(event)), section("Payload", payloadOf(id))],
      section("Details", details(event)),
    ),
  ];
  return live(() => get(path`/events/${id}`), render, Infinity);
}
