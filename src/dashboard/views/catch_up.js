// One button after an outage: the notice that offers it, and its dialog.

import { ApiError, get, path } from "../app/api.js";
import { isHeldBack, loadGaps, outageStart, planCatchUp, startCatchUp } from "../app/catch_up.js";
import { count, localInput, number } from "../app/format.js";
import { go, href } from "../app/router.js";
import { mayManage } from "../app/session.js";
import { term } from "../app/words.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { textField, textOf } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { live } from "../ui/live.js";
import { button, link, messageOf, notice } from "../ui/parts.js";
import { byKind, skips, sum } from "./catch_up_counts.js";

/** @typedef {import("../app/catch_up.js").Part} Part */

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
