// Drills: one event sent several times on purpose, to see what the receiver makes of it.

import { get, path, send } from "../app/api.js";
import { count, duration, sentence } from "../app/format.js";
import { go, href } from "../app/router.js";
import { resultLabel } from "../app/words.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { choice, numberOf, textField, textOf } from "../ui/form.js";
import { live } from "../ui/live.js";
import { badge, heading, muted, notice, section } from "../ui/parts.js";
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

/** @param {Endpoint} endpoint */
export async function runDrill(endpoint) {
  const action = async (/** @type {FormData} */ values) => {
    const body = {
      type: textOf(values, "type"),
      copies: numberOf(values, "copies"),
      concurrent: values.has("concurrent"),
      force: values.has("force"),
    };
    const { id } = await send("POST", path`/endpoints/${endpoint.id}/drills`, body);
    go(href(path`/drills/${id}`));
  };
  openDialog(
    "Run a drill",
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
      choice("Force it", "force", { help: "Needed where the guarantee rules out duplicates." }),
    ],
    { label: "Run drill", action },
  );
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
    h("p", "", suggests),
    replyBody(reply, false),
  );
}

/** @param {Drill} drill */
function render(drill) {
  const findings = Object.entries(drill.findings ?? {}).map(([check, { result, detail }]) =>
    notice(RESULT_TONES[result] ?? "info", CHECKS[check], detail),
  );
  return [
    heading("Drill", {
      back: ["Endpoint", href(path`/endpoints/${drill.endpoint_id}`)],
      badge: drill.status === "running" ? badge("Running", "info") : badge("Finished", "plain"),
      about: `${count(drill.copies, "copy", "copies")} of ${drill.type}, ${drill.concurrent ? "at the same moment" : "one after another"}.`,
    }),
    drill.reason && notice("warn", "The drill was interrupted", sentence(drill.reason)),
    findings.length > 0 && section("Findings", findings),
    section("Requests", h("ol", "timeline", drill.replies.map(replyEntry))),
  ];
}

/** @param {Params} _params @param {string} id */
export const drillView = (_params, id) => live(() => get(path`/drills/${id}`), render, 1000);
