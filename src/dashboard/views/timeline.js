// What has happened to a delivery, newest first.

import { duration, sentence } from "../app/format.js";
import { explainError, resultLabel, say } from "../app/words.js";
import { MASK } from "../form/parts.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { badge, muted, time } from "../ui/parts.js";
import { sentRequest } from "./sent_request.js";

/** @typedef {import("../ui/icons.js").IconName} IconName */

/** @type {Record<Attempt["outcome"], [Tone, IconName]>} */
export const OUTCOMES = {
  succeeded: ["good", "check"],
  failed: ["bad", "cross"],
  uncertain: ["warn", "question"],
};

/** @type {Record<string, string>} */
const TRIGGERS = { manual: "resent by hand", replay: "replayed" };

/** @type {Record<string, string>} */
const RECONCILIATIONS = {
  processed: "The receiver confirmed that it processed the event",
  not_received: "The receiver said that it did not get the event",
  inconclusive: "The receiver was asked, and gave no clear answer",
  delivered: "Marked as delivered",
  resend: "Chosen to be sent again",
  give_up: "Given up",
};

/** @param {Tone} tone @param {IconName} symbol @param {Child} title @param {string} at @param {...Child} body */
export function timelineEntry(tone, symbol, title, at, ...body) {
  return h(
    "li",
    "",
    h("span", `symbol ${tone}`, icon(symbol)),
    h("div", "", h("header", "", title, time(at)), body),
  );
}

/** @param {Reply} reply @param {boolean} open */
export function replyBody({ number, response_body, response_truncated }, open) {
  if (!response_body) return null;
  const label = response_truncated ? "Start of the reply" : "Reply";
  return h(
    "details",
    { "data-key": number, open },
    h("summary", "", label),
    h("pre", { tabindex: 0 }, response_body),
  );
}

/** @param {Attempt} attempt @param {boolean} isLatest @param {string | undefined} currentUrl */
function attemptEntry(attempt, isLatest, currentUrl) {
  const { number, outcome, status_code, error, error_detail, duration_ms, trigger, url } = attempt;
  const [tone, symbol] = OUTCOMES[outcome];
  const notes = [duration_ms !== null && duration(duration_ms), TRIGGERS[trigger]].filter(Boolean);
  const title = [
    h("strong", "", `Attempt ${number}`),
    badge(resultLabel(status_code, error) ?? outcome, tone),
    muted(notes.join(" · ")),
  ];
  return timelineEntry(
    tone,
    symbol,
    title,
    attempt.started_at,
    outcome !== "succeeded" &&
      h(
        "p",
        "",
        explainError(status_code, error),
        outcome === "uncertain" && " The event may have been processed all the same.",
      ),
    error_detail && error !== "http_status" && h("p", "muted", sentence(error_detail)),
    // The endpoint's own URL shows its credentials masked, and an attempt's leaves them out.
    url && url !== currentUrl?.replace(`${MASK}@`, "") && h("p", "muted", `Sent to ${url}`),
    replyBody(attempt, isLatest),
    sentRequest(attempt),
  );
}

/** @param {Reconciliation} step */
function reconciliationEntry({ result, at, note, result_id }) {
  return timelineEntry(
    "info",
    "search",
    h("strong", "", RECONCILIATIONS[result]),
    at,
    note && h("p", "", note),
    result_id && h("p", "muted", `Result ${result_id}`),
  );
}

/** @param {Delivery} delivery @param {Page<Attempt>} attempts @param {string | undefined} currentUrl */
export function timeline(delivery, attempts, currentUrl) {
  const steps = [
    ...attempts.data.map((attempt, index) => ({
      at: attempt.started_at,
      entry: attemptEntry(attempt, index === 0, currentUrl),
    })),
    ...(delivery.reconciliation ?? []).map((step) => ({
      at: step.at,
      entry: reconciliationEntry(step),
    })),
  ].sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return h(
    "ol",
    "timeline",
    steps.map(({ entry }) => entry),
    timelineEntry(
      "plain",
      "bolt",
      h("strong", "", say("Event accepted", "Event created")),
      delivery.created_at,
      attempts.next_cursor &&
        h("p", "muted", `Only the latest ${attempts.data.length} attempts are shown.`),
    ),
  );
}
