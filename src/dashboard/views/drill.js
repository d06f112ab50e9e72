// Drills: one event sent several times on purpose, to see what the receiver makes of it.

import { get, path, send } from "../app/api.js";
import { count, duration, sentence } from "../app/format.js";
import { go, href } from "../app/router.js";
import { DRILL_STATUSES, resultLabel, say, term } from "../app/words.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { choice, numberOf, textField, textOf } from "../ui/form.js";
import { live } from "../ui/live.js";
import { badge, button, heading, muted, notice, relativeTime, section } from "../ui/parts.js";
import { exampleTypeField } from "./endpoint_actions.js";
import { replyBody, timelineEntry } from "./timeline.js";

/** @type {Record<string, string>} */
const CHECKS = {
  duplicates: "Duplicates",
  wrong_signature: "Wrong signature",
  stale_timestamp: "Stale timestamp",
};

/** @type {Record<string, Tone>} */
const RESULT_TONES = {
  same_result: "good",
  rejected: "good",
  some_refused: "warn",
  different_results: "bad",
  accepted: "bad",
};

/** Shown where the guarantee rules out duplicates, which only the server may know. @param {Endpoint} endpoint */
function consentField({ guarantee }) {
  const box = choice("I accept that each copy may be processed", "force", {
    help: "This endpoint is normally never sent an event twice.",
  });
  box.hidden = !guarantee || guarantee === "at_least_once";
  return box;
}

/** @param {Endpoint} endpoint */
async function runDrill(endpoint) {
  const consent = consentField(endpoint);
  const action = async (/** @type {FormData} */ values) => {
    const body = {
      type: textOf(values, "type"),
      copies: numberOf(values, "copies"),
      concurrent: values.has("concurrent"),
      force: values.has("force"),
    };
    const { id } = await send("POST", path`/endpoints/${endpoint.id}/drills`, body).catch(
      (error) => {
        if (error.code === "force_required") consent.hidden = false;
        throw error;
      },
    );
    go(href(path`/drills/${id}`));
  };
  openDialog(
    say("Run a drill", "Check your receiver"),
    [
      h(
        "p",
        "",
        "One example event is sent several times under one id, then once with a wrong signature and once with a stale timestamp. Your server should process it only once.",
      ),
      await exampleTypeField(),
      textField("Copies", "copies", { type: "number", value: 3, min: 1, max: 100, required: true }),
      choice("Send the copies at the same moment", "concurrent", {
        checked: true,
        help: "This finds races that copies in a row do not.",
      }),
      consent,
    ],
    { label: say("Run drill", "Run check"), action },
  );
}

/** @param {Endpoint} endpoint */
export function drillSection(endpoint) {
  const canRun = endpoint.status === "active" && endpoint.health.state !== "breaker_open";
  return section(term("Drill"), [
    h(
      "p",
      "muted",
      "See how the server takes duplicates and wrong signatures",
      canRun ? "." : ", once the endpoint is active and answers.",
    ),
    canRun &&
      h(
        "div",
        "actions",
        button(say("Run a drill", "Run a check"), () => runDrill(endpoint), "small"),
      ),
  ]);
}

/** @param {Drill["replies"][0]} reply */
function replyEntry(reply) {
  const { kind, number, status_code, error, duration_ms, suggests, started_at } = reply;
  const result = resultLabel(status_code, error);
  const title = [
    h("strong", "", CHECKS[kind] ?? `Copy ${number}`),
    result && [badge(result, "plain"), muted(duration(duration_ms))],
  ];
  return timelineEntry(
    "plain",
    "send",
    title,
    started_at,
    h("p", "", sentence(suggests)),
    replyBody(reply, false),
  );
}

/** @param {Drill} drill */
function findings({ findings: all, signs_timestamp }) {
  return Object.entries(all ?? {}).map(([check, { result, detail }]) => {
    const cannotBeMended = check === "stale_timestamp" && result === "accepted" && !signs_timestamp;
    return notice(
      cannotBeMended ? "info" : (RESULT_TONES[result] ?? "info"),
      CHECKS[check],
      sentence(detail),
    );
  });
}

/** Why a running drill sends nothing just now. @param {Drill} drill */
function waitNotice({ status, held_until, replies }) {
  if (status !== "running") return null;
  if (held_until) {
    const text = [
      "It answered with Retry-After. The rest are sent ",
      relativeTime(held_until),
      ".",
    ];
    return notice("warn", "The endpoint asked for a break", text);
  }
  const isBetween = replies.every(({ status_code, error }) => status_code || error);
  const turn = `The requests keep to the endpoint's limits, and wait for any earlier ${term("drill")}.`;
  return isBetween && notice("info", "Waiting for its turn", turn);
}

/** @param {Drill} drill */
function render(drill) {
  const type = drill.type === "hookd.test" ? say(drill.type, "a test event") : drill.type;
  return [
    heading(term("Drill"), {
      back: ["Endpoint", href(path`/endpoints/${drill.endpoint_id}`)],
      badge: badge(...DRILL_STATUSES[drill.status]),
      about: `${count(drill.copies, "copy", "copies")} of ${type}, ${drill.concurrent ? "at the same moment" : "one after another"}.`,
    }),
    waitNotice(drill),
    drill.reason && notice("warn", `The ${term("drill")} was interrupted`, sentence(drill.reason)),
    drill.findings && section("Findings", findings(drill)),
    drill.replies.length > 0 &&
      section("Requests", h("ol", "timeline", drill.replies.map(replyEntry))),
  ];
}

/** @param {Params} _params @param {string} id */
export const drillView = (_params, id) => live(() => get(path`/drills/${id}`), render, 1000);
