// One button after an outage, and the page that shows what then arrived.

import { ApiError, get, path } from "../app/api.js";
import {
  isHeldBack,
  loadArrivals,
  loadGaps,
  outageStart,
  planCatchUp,
  startCatchUp,
} from "../app/catch_up.js";
import { count, localInput, number } from "../app/format.js";
import { go, href } from "../app/router.js";
import { mayManage } from "../app/session.js";
import { term } from "../app/words.js";
import { endpointTitle } from "../form/destination.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { textField, textOf } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { live } from "../ui/live.js";
import { badge, button, heading, link, messageOf, notice } from "../ui/parts.js";
import { obstacle } from "./health.js";

/** @typedef {import("../app/catch_up.js").Part} Part */
/** @typedef {import("../app/catch_up.js").Arrivals} Arrivals */

/** @param {string} kind */
const kindName = (kind) =>
  ({ dead: term("Dead letters"), missed: "Missed while disabled" })[kind] ??
  "Waiting to be tried again";

/** @type {Record<string, string>} */
const SKIPS = {
  needs_force: "may already have been processed, and can only be resent one by one",
  erased: "had their data erased",
  already_queued: "were already on their way",
  changed_meanwhile: "had been dealt with meanwhile",
  endpoint_disabled: "met a disabled endpoint",
  endpoint_deleted: "met a deleted endpoint",
};

/** @template Item @param {Item[]} items @param {(item: Item) => number} value */
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/** @template {{kind: string}} Item @param {Item[]} parts @param {(ofOneKind: Item[]) => Child} value */
function byKind(parts, value) {
  const names = new Set(parts.map(({ kind }) => kindName(kind)));
  const row = (/** @type {string} */ name) =>
    h(
      "div",
      "",
      h("dt", "", name),
      h("dd", "", value(parts.filter(({ kind }) => kindName(kind) === name))),
    );
  return h("dl", "tally", [...names].map(row));
}

/** @param {{skipped: Record<string, number>}[]} parts */
function skips(parts) {
  return Object.entries(SKIPS).map(([reason, why]) => {
    const n = sum(parts, ({ skipped }) => skipped[reason] ?? 0);
    return n > 0 && h("p", "muted", `Left out: ${number(n)} that ${why}.`);
  });
}

/** @param {string} id */
export async function catchUp(id) {
  const start = await outageStart(id);
  const counts = h("div", { class: "stack", "aria-live": "polite" });
  /** What is shown, or null while it is being counted. @type {Part[] | null} */
  let plan = null;
  let latest = 0;

  async function recount() {
    const round = ++latest;
    const values = new FormData(form);
    const moment = (/** @type {string} */ name) => new Date(textOf(values, name) ?? "").toJSON();
    const submit = /** @type {HTMLButtonElement} */ (form.querySelector("footer .primary"));
    plan = null;
    submit.disabled = true;
    fill(counts, h("p", "muted", "Counting…"));
    const result = await planCatchUp(id, moment("since"), moment("until")).catch((error) =>
      messageOf(error),
    );
    if (round !== latest) return;
    if (typeof result === "string")
      return fill(
        counts,
        notice("bad", "This could not be counted", result, button("Try again", recount)),
      );
    const total = sum(result, (part) => part.total);
    plan = result;
    submit.disabled = total === 0;
    submit.textContent = total === 0 ? "Nothing to send" : `Send ${count(total, "event")}`;
    if (round === 1) submit.focus();
    fill(
      counts,
      byKind(result, (parts) => number(sum(parts, (part) => part.total))),
      skips(result),
    );
  }

  const action = async () => {
    if (!plan) throw new ApiError(409, { detail: "wait until the events have been counted" });
    go(href(path`/catch-ups/${id}`, await startCatchUp(id, plan)));
  };
  const moment = { type: "datetime-local", onchange: recount };
  const form = openDialog(
    "Catch up",
    [
      h(
        "p",
        "",
        "Once your server works again, this sends everything that it has not had, at a pace that it can take.",
      ),
      h(
        "div",
        "row",
        textField("Failed or missed from", "since", { ...moment, value: localInput(start) }),
        textField("Until", "until", { ...moment, value: localInput(Date.now() + 60_000) }),
      ),
      counts,
    ],
    { label: "Send", action },
  );
  void recount();
}

/** @param {Endpoint} endpoint @param {string} [kind] */
const catchUpButton = ({ id }, kind = "primary") =>
  button([icon("again"), "Catch up"], () => catchUp(id), kind);

/** What an active endpoint has yet to get because of an outage. @param {Endpoint} endpoint @param {Stats} stats @param {Gap[]} gaps */
function arrears(endpoint, { dead_letters }, gaps) {
  const { count: waiting, reason } = endpoint.waiting;
  const missed = sum(gaps, (gap) => gap.missed ?? 0);
  return [
    waiting > 0 && (isHeldBack(endpoint) || reason === "retrying") && `${number(waiting)} waiting`,
    dead_letters > 0 && count(dead_letters, term("dead letter"), term("dead letters")),
    missed > 0 && `${number(missed)} missed while it was disabled`,
  ].filter(Boolean);
}

/** @param {string} id */
export function arrearsNotice(id) {
  const load = async () => {
    const [endpoint, stats, gaps] = await Promise.all([
      get(path`/endpoints/${id}`),
      get(path`/endpoints/${id}/stats`),
      loadGaps(id),
    ]);
    return {
      endpoint,
      found: endpoint.status === "active" ? arrears(endpoint, stats, gaps) : [],
      dead: stats.dead_letters,
    };
  };
  const render = (/** @type {Awaited<ReturnType<typeof load>>} */ { endpoint, found, dead }) =>
    found.length > 0 &&
    notice(
      "warn",
      "Some events have not arrived",
      [
        `${found.join(", ")}. `,
        dead > 0 && link(href("/dead-letters", { endpoint_id: id }), "See what failed"),
      ],
      mayManage() && catchUpButton(endpoint),
    );
  return h("div", "quiet", live(load, render));
}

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
