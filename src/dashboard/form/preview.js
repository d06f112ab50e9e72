// What the endpoint would make of an event, with the form as it stands. Nothing is sent or saved.

import { path, requestText } from "../app/api.js";
import { dateTime, sentence } from "../app/format.js";
import { isJson, memberText, partsOf } from "../app/json.js";
import { seesPayloads } from "../app/session.js";
import { codeBlock, coloredJson } from "../ui/code_block.js";
import { fill, h } from "../ui/dom.js";
import { messageOf, notice } from "../ui/parts.js";
import { chosenTypes, typeMatches } from "./event_types.js";
import { FIELD_SUGGESTIONS } from "./filter.js";
import { fieldOf, pointerStep } from "./filter_text.js";
import { json, objectText } from "./parts.js";

const PAUSE_MS = 250;
const MOST_RECENT = 20;
const MOST_SUGGESTIONS = 200;

/** The form's fields that a preview takes, by the names that it gives them. */
const TRIED = {
  filter: "filter",
  format: "format",
  template: "template",
  event_types: "event_types",
  channels: "endpoint_channels",
};

/** @typedef {{label: string, type: string, event: FieldTexts}} Sample */

/** @param {Draft} draft @returns {Sample[]} */
function samplesOf({ recent, catalogue }) {
  const stored = seesPayloads() ? recent.filter(({ erased }) => !erased).slice(0, MOST_RECENT) : [];
  return [
    ...stored.map(({ event_id, type, reference, created_at }) => ({
      label: [type, reference, dateTime(created_at)].filter(Boolean).join(" · "),
      type,
      event: { event_id: json(event_id) },
    })),
    ...catalogue.map(({ name }) => ({
      label: `Example of ${name}`,
      type: name,
      event: { type: json(name) },
    })),
    { label: "A plain test event", type: "", event: {} },
  ];
}

/** The pointers to the values in `text`. @param {string} text @returns {string[]} */
function pointersIn(text, above = "", depth = 0) {
  if (!text.startsWith("{") || depth === 4) return above ? [above] : [];
  return partsOf(text)
    .slice(0, MOST_SUGGESTIONS)
    .flatMap(([name, value]) => pointersIn(value, above + pointerStep(name), depth + 1));
}

/** Offers the fields of an event to the filter's rows. @param {string} route @param {FieldTexts} event */
async function suggestFields(route, event) {
  const { body } = JSON.parse(
    await requestText("POST", route, objectText({ ...event, format: json("envelope") })),
  );
  const list = document.getElementById(FIELD_SUGGESTIONS);
  const pointers = pointersIn(memberText(body, "data") ?? "").slice(0, MOST_SUGGESTIONS);
  if (list)
    fill(
      list,
      pointers.map((pointer) => h("option", { value: fieldOf(pointer) })),
    );
}

/** @param {Preview} preview */
function render({ matches, reasons, body, body_error }) {
  return [
    matches
      ? notice("good", "This event would be sent", null)
      : notice(
          "plain",
          "This event would not be sent",
          reasons.map((reason) => h("p", "", reason)),
        ),
    body === null
      ? notice("bad", "There is no body", sentence(body_error ?? ""))
      : codeBlock("Body", body, isJson(body) ? coloredJson(body) : body),
  ];
}

/**
 * @param {Draft} draft
 * @param {(names: string[]) => FieldTexts} read gives those fields of the form, or throws
 */
export function previewPane(draft, read) {
  const { id } = draft.endpoint;
  const route = id ? path`/endpoints/${id}/preview` : "/preview";
  const samples = samplesOf(draft);
  const picker = h(
    "select",
    { "aria-label": "Event to preview" },
    samples.map(({ label }) => h("option", "", label)),
  );
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const element = h(
    "aside",
    { class: "preview", hidden: true },
    h("h3", "", "Preview"),
    picker,
    result,
  );
  let isPicked = false;
  let suggestedFor = -1;
  let latest = 0;
  picker.oninput = () => (isPicked = true);

  /** Until one is picked, the newest event that the endpoint listens to. @param {FormData} values */
  function sampleFor(values) {
    const types = chosenTypes(values);
    const wanted = samples.findIndex(({ type }) =>
      types?.some((pattern) => typeMatches(pattern, type)),
    );
    if (!isPicked) picker.selectedIndex = Math.max(wanted, 0);
    return samples[picker.selectedIndex];
  }

  /** @param {FormData} values @returns {Promise<Preview>} */
  async function load(values) {
    const event = { ...sampleFor(values).event, ...(!id && read(["tenant"])) };
    const tried = Object.entries(read(Object.keys(TRIED)));
    const unsaved = Object.fromEntries(
      tried.map(([name, text]) => [TRIED[/** @type {keyof typeof TRIED} */ (name)], text]),
    );
    if (suggestedFor !== picker.selectedIndex) {
      await suggestFields(route, event);
      suggestedFor = picker.selectedIndex;
    }
    return JSON.parse(await requestText("POST", route, objectText({ ...event, ...unsaved })));
  }

  /** @param {HTMLFormElement} form */
  async function refresh(form) {
    const round = ++latest;
    result.ariaBusy = "true";
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (round !== latest || element.hidden || !element.isConnected) return;
    const shown = await load(new FormData(form)).then(render, (error) =>
      notice("warn", "There is no preview yet", messageOf(error)),
    );
    if (round !== latest) return;
    fill(result, shown);
    result.ariaBusy = null;
  }

  return { element, refresh };
}
