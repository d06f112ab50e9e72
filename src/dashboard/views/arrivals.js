// The page that shows what a catch-up has brought.

import { get, path } from "../app/api.js";
import { isHeldBack, loadArrivals } from "../app/catch_up.js";
import { number } from "../app/format.js";
import { href } from "../app/router.js";
import { endpointTitle } from "../form/destination.js";
import { h } from "../ui/dom.js";
import { live } from "../ui/live.js";
import { badge, heading, notice } from "../ui/parts.js";
import { byKind, skips, sum } from "./catch_up_counts.js";
import { obstacle } from "./health.js";

/** @typedef {import("../app/catch_up.js").Arrivals} Arrivals */

/** @param {Endpoint} endpoint @param {Arrivals[]} parts */
function render(endpoint, parts) {
  const [total, delivered, failed, dropped] = /** @type {const} */ ([
    "total",
    "delivered",
    "failed",
    "dropped",
  ]).map((name) => sum(parts, (part) => part[name]));
  const left = total - delivered - failed - dropped;
  const isWhole = total > 0 && delivered === total;
  const found =
    left > 0 && (endpoint.status !== "active" || isHeldBack(endpoint)) && obstacle(endpoint);
  const rest = [
    left > 0 && `${number(left)} on the way`,
    failed > 0 && `${number(failed)} failed`,
    dropped > 0 && `${number(dropped)} not confirmed`,
  ];
  const scope = { endpoint_id: endpoint.id };
  return [
    heading("Catching up", {
      back: [endpointTitle(endpoint), href(path`/endpoints/${endpoint.id}`)],
      badge:
        left > 0
          ? badge("Sending", "info")
          : isWhole
            ? badge("All arrived", "good")
            : badge("Not all arrived", "bad"),
    }),
    found && notice(...found),
    h(
      "div",
      { class: "card arrivals", role: "status" },
      h("p", "value", `${number(delivered)} of ${number(total)} arrived`),
      h("progress", { value: delivered / Math.max(total, 1), "aria-label": "Arrived" }),
      h(
        "p",
        "muted",
        rest.filter(Boolean).join(" · "),
        left > 0 && ". Sending goes on if you leave this page.",
      ),
      byKind(
        parts,
        (some) =>
          `${number(sum(some, (part) => part.delivered))} of ${number(sum(some, (part) => part.total))}`,
      ),
      skips(parts),
      h(
        "div",
        "actions",
        h("a", { class: "button", href: href("/deliveries", scope) }, "See the deliveries"),
        failed > 0 &&
          h("a", { class: "button", href: href("/dead-letters", scope) }, "See what failed"),
      ),
    ),
  ];
}

/** @param {Params} params @param {string} id the endpoint's */
export function catchUpView(params, id) {
  const load = () => Promise.all([get(path`/endpoints/${id}`), loadArrivals(id, params)]);
  return live(load, ([endpoint, parts]) => render(endpoint, parts), 1000);
}
