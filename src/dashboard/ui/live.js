// Parts of a page that load their own data and keep it current.

import { ApiError } from "../app/api.js";
import { fromNow } from "../app/format.js";
import { fill, focusKeeper, h } from "./dom.js";
import { errorState, messageOf } from "./parts.js";

const USUAL_GAP_MS = 3000;

/** @typedef {{element: HTMLElement, dueAt: number, refresh: (asked: boolean) => Promise<void>}} Region */

/** Those that have left the page are dropped at the next tick. @type {Set<Region>} */
const regions = new Set();

function skeleton() {
  const bars = [1, 2, 3].map(() => h("span"));
  return h("div", { class: "skeleton", role: "status", "aria-label": "Loading" }, bars);
}

/** Keeps the focus, and what was unfolded. @param {HTMLElement} element @param {() => Child} render */
function redraw(element, render) {
  const restoreFocus = focusKeeper(element);
  const folds = () => [...element.querySelectorAll("details")];
  const wasOpen = new Map(folds().map((fold) => [fold.dataset.key, fold.open]));
  fill(element, render());
  for (const fold of folds()) fold.open = wasOpen.get(fold.dataset.key) ?? fold.open;
  restoreFocus();
}

/** Redrawing would spoil a click or a selection. @param {HTMLElement} element */
function isInUse(element) {
  const selection = getSelection();
  const selected = selection?.type === "Range" && element.contains(selection.anchorNode);
  return selected || element.matches(":active");
}

/**
 * Shows `render(await load())`, again whenever that data changes. A passing failure leaves the last
 * data in view, and says so.
 * @template Data
 * @param {() => Promise<Data>} load @param {(data: Data) => Child} render
 * @param {number} [gapMs] between loads; Infinity to load only after a change made here
 */
export function live(load, render, gapMs = USUAL_GAP_MS) {
  const element = h("div", "live", skeleton());
  const staleNote = h("p", { class: "stale", role: "status" });
  let shown = "";
  let latest = 0;

  /** @param {Data} data @param {boolean} asked */
  function show(data, asked) {
    const text = JSON.stringify([data]);
    staleNote.remove();
    if (text === shown || (!asked && isInUse(element))) return;
    redraw(element, () => render(data));
    shown = text;
  }

  /** @param {unknown} error */
  function showFailure(error) {
    const willPass =
      error instanceof ApiError && ([0, 429].includes(error.status) || error.status >= 500);
    if (shown && willPass) {
      staleNote.textContent = `${messageOf(error)} What you see may be out of date.`;
      element.prepend(staleNote);
    } else {
      redraw(element, () => errorState(error, refresh));
      shown = "";
    }
  }

  async function refresh(asked = true) {
    const round = ++latest;
    region.dueAt = Infinity;
    try {
      const data = await load();
      if (round === latest && element.isConnected) show(data, asked);
    } catch (error) {
      if (round === latest) showFailure(error);
      if (!(error instanceof ApiError)) reportError(error);
    }
    if (round === latest) region.dueAt = Date.now() + gapMs;
  }

  /** @type {Region} */
  const region = { element, dueAt: Infinity, refresh };
  regions.add(region);
  void refresh();
  return element;
}

/** Loads a live part again now. What it shows stays until the answer comes. @param {HTMLElement} element */
export async function reload(element) {
  await [...regions].find((region) => region.element === element)?.refresh(true);
}

/** @param {boolean} all whether to load those that are not yet due too */
function tick(all) {
  for (const region of regions) {
    if (!region.element.isConnected) regions.delete(region);
    else if (all || (!document.hidden && region.dueAt <= Date.now())) void region.refresh(all);
  }
  for (const element of document.querySelectorAll("time.relative")) {
    const text = fromNow(element.getAttribute("datetime") ?? "");
    if (element.textContent !== text) element.textContent = text;
  }
}

setInterval(() => tick(false), 500);
addEventListener("hookd:changed", () => tick(true));
