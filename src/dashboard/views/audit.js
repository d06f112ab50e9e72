// The audit trail: who changed what.

import { path } from "../app/api.js";
import { href, hrefWith } from "../app/router.js";
import { MASK } from "../form/parts.js";
import { h } from "../ui/dom.js";
import { filterBar, textFilter, timeFilter, timeQuery } from "../ui/filters.js";
import { code, emptyState, heading, link, time } from "../ui/parts.js";
import { pagedList } from "../ui/table.js";
import { tenantColumn } from "./cells.js";
import { ROLES } from "./keys.js";

const LONGEST_VALUE = 40;

/** By the route, without /v1 and its ids. Any other is shown as it is. @type {Record<string, string>} */
const ACTIONS = {
  "POST endpoints": "Added an endpoint",
  "PATCH endpoints": "Changed an endpoint",
  "DELETE endpoints": "Deleted an endpoint",
  "POST endpoints/secret/rotate": "Rotated a secret",
  "POST endpoints/pull-key": "Made a pull key",
  "POST endpoints/test": "Sent a test event",
  "POST endpoints/drills": "Started a drill",
  "POST deliveries/resend": "Resent a delivery",
  "POST deliveries/cancel": "Stopped a delivery",
  "POST deliveries/resolve": "Resolved a delivery",
  "POST deliveries/discard": "Discarded a dead letter",
  "POST replays": "Started a replay",
  "DELETE replays": "Stopped a replay",
  "POST purges": "Started a discard",
  "DELETE purges": "Stopped a discard",
  "DELETE events/data": "Erased an event's data",
  "PUT event-types": "Saved an event type",
  "DELETE event-types": "Deleted an event type",
  "PUT tenants": "Described a tenant",
  "DELETE tenants": "Deleted a tenant",
  "PUT tenants/limits": "Set a tenant's limits",
  "POST tenants/portal": "Made a portal link",
  "POST keys": "Made a key",
  "DELETE keys": "Revoked a key or link",
};

/** The view of an object, by its id's prefix. @type {Record<string, string>} */
const VIEWS = {
  ep: "/endpoints",
  dlv: "/deliveries",
  rpl: "/replays",
  prg: "/replays",
  drl: "/drills",
};

/** @param {AuditEntry} entry */
function actionName({ action, fields }) {
  if (fields.dry_run === true) return "Started a dry run";
  return ACTIONS[action.replace("/v1/", "").replace(/\/\{\w+\}/g, "")] ?? action;
}

/** A tenant's name may look like an id, so the route decides. @param {AuditEntry} entry */
function objectCell({ action, object }) {
  const hasId = !/^\w+ \/v1\/(tenants|event-types)|^DELETE \/v1\/endpoints/.test(action);
  const view = hasId && VIEWS[object?.match(/^([a-z]+)_[0-9a-f]+$/)?.[1] ?? ""];
  return object && view ? link(href(view + path`/${object}`), object) : object;
}

/** @param {AuditEntry} entry */
function fieldChips({ fields }) {
  const chips = Object.entries(fields).map(([name, value]) => {
    const text = value === MASK ? "•••" : JSON.stringify(value);
    const shown = text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
    const chip = code(`${name}: ${shown}`);
    if (chip && shown !== text) chip.title = text;
    return chip;
  });
  return h("span", "chips", chips);
}

/** @param {AuditEntry} entry */
function actorCell({ actor: { key_id, name, role } }) {
  return [key_id ? link(hrefWith({ key_id }), name) : name, h("small", "", ROLES[role] ?? role)];
}

/** @returns {import("../ui/table.js").Layout<AuditEntry>} */
const layout = () => ({
  columns: [
    {
      title: "Change",
      kind: "main short change",
      cell: (row) => [actionName(row), h("small", "", objectCell(row))],
    },
    { title: "Fields", kind: "wide prose", cell: fieldChips },
    { title: "Who", kind: "short", cell: actorCell },
    tenantColumn(),
    { title: "When", kind: "end muted", cell: (row) => time(row.created_at) },
  ],
});

/** @param {Params} params */
export function auditView(params) {
  const { tenant, object, key_id, period, cursor } = params;
  const empty = () =>
    tenant || object || key_id || period
      ? emptyState("search", "No changes match", "Try fewer filters, or a longer time.")
      : emptyState("list", "No changes yet", "Publishing and reading leave no entry.");
  return [
    heading("Audit trail", {
      about: "Every change made through the API or the command line. Free text is masked.",
    }),
    filterBar(
      textFilter("Object id", "object", params),
      textFilter("Key id", "key_id", params),
      timeFilter(params),
    ),
    pagedList("/audit", { tenant, object, key_id, cursor, ...timeQuery(params) }, layout(), empty),
  ];
}
