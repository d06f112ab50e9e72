// Finding something by whatever handle a person has for it.

import { get, getOrNull, path } from "../app/api.js";
import { href, redirect } from "../app/router.js";
import { seesAllTenants } from "../app/session.js";
import { live } from "../ui/live.js";
import { emptyState, heading, link, section } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { eventLayout } from "./events.js";

const LIMIT = 100;

/** Each with its list in the API, and the list of its page if that differs. @type {[RegExp, string, string?][]} */
const ID_SHAPES = [
  [/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i, "/events"],
  [/^dlv_[0-9a-f]+$/, "/deliveries"],
  [/^ep_[0-9a-f]+$/, "/endpoints"],
  [/^rpl_[0-9a-f]+$/, "/replays"],
  [/^prg_[0-9a-f]+$/, "/purges", "/replays"],
  [/^drl_[0-9a-f]+$/, "/drills"],
];

/** A reference or a key may look like an id too. @param {string} text @param {string | undefined} tenant */
async function find(text, tenant) {
  const [, list, shownIn = list] = ID_SHAPES.find(([shape]) => shape.test(text)) ?? [];
  if (list && (await getOrNull(list + path`/${text}`))) return shownIn + path`/${text}`;
  /** @type {Promise<Page<HookEvent>>[]} */
  const pages = ["reference", "idempotency_key"].map((name) =>
    get("/events", { tenant, [name]: text, limit: LIMIT, include: "deliveries" }),
  );
  return Promise.all(pages);
}

/** @param {string} title @param {Page<HookEvent>} page */
function results(title, { data, next_cursor }) {
  return (
    data.length > 0 &&
    section(next_cursor ? `${title}: the newest ${LIMIT}` : title, table(data, eventLayout()))
  );
}

/** @param {Params} params */
export function searchView({ q: text = "", tenant }) {
  /** @param {string | Page<HookEvent>[]} found */
  const render = (found) => {
    if (typeof found === "string") {
      redirect(href(found));
      return null;
    }
    const sections = [
      results("Events with this reference", found[0]),
      results("Events with this idempotency key", found[1]),
    ];
    if (sections.some(Boolean)) return sections;
    return emptyState(
      "search",
      "Nothing found",
      "It must match exactly, and old events are not kept for ever.",
      tenant &&
        seesAllTenants() &&
        link(href("/search", { q: text, tenant: null }), "Search all tenants"),
    );
  };
  return [heading(`Results for “${text}”`), text && live(() => find(text, tenant), render)];
}
