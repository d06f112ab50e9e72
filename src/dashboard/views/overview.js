import { get } from "../app/api.js";
import { count } from "../app/format.js";
import { href } from "../app/router.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { live } from "../ui/live.js";
import { heading, notice } from "../ui/parts.js";
import { attemptCharts, figures, flowChart, rangeQuery, rangeTabs } from "./activity.js";

const MOST_ENDPOINTS_COUNTED = 10_000;

/** @param {number} n @param {string} kind */
function endpointCount(n, kind) {
  return (n >= MOST_ENDPOINTS_COUNTED ? "At least " : "") + count(n, `${kind} endpoint`);
}

/** @param {Tone} tone @param {import("../ui/icons.js").IconName} symbol @param {string} title @param {string} advice @param {string} target */
function task(tone, symbol, title, advice, target) {
  return h(
    "a",
    { class: "card task", href: target },
    h("span", `symbol ${tone}`, icon(symbol)),
    h("span", "words", h("strong", "", title), h("small", "", advice)),
    icon("next"),
  );
}

/** @param {Overview} stats */
function tasks({
  endpoints: { unhealthy, disabled },
  dead_letters: dead,
  needs_reconciliation: unknown,
}) {
  const all = [
    unhealthy > 0 &&
      task(
        "bad",
        "alert",
        endpointCount(unhealthy, "failing"),
        "See what is wrong",
        href("/endpoints", { show: "failing" }),
      ),
    disabled > 0 &&
      task(
        "plain",
        "pause",
        endpointCount(disabled, "disabled"),
        "Getting no events",
        href("/endpoints", { show: "disabled" }),
      ),
    dead > 0 &&
      task(
        "bad",
        "inbox",
        count(dead, "dead letter"),
        "Kept for you to replay",
        href("/dead-letters"),
      ),
    unknown > 0 &&
      task(
        "warn",
        "question",
        count(unknown, "unknown outcome"),
        "Waiting for a decision",
        href("/review"),
      ),
  ];
  return all.some(Boolean)
    ? h("nav", { class: "tasks", "aria-label": "Needs attention" }, all)
    : notice(
        "good",
        "Nothing needs attention",
        "No endpoint is failing, and there are no dead letters or unknown outcomes.",
      );
}

/** @param {Params} params */
export function overviewView(params) {
  const load = () => get("/stats", { tenant: params.tenant, ...rangeQuery(params) });
  const render = (/** @type {Overview} */ stats) =>
    h("div", "stack", tasks(stats), figures(stats), flowChart(stats), attemptCharts(stats));
  return [heading("Overview", { actions: rangeTabs(params) }), live(load, render)];
}
