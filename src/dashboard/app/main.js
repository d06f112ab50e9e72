// Signs in, and shows the view that the address names.

import { focusKeeper } from "../ui/dom.js";
import { closeDialogs } from "../ui/dialog.js";
import { emptyState, errorState, heading } from "../ui/parts.js";
import { deadLettersView } from "../views/dead_letters.js";
import { deliveriesView } from "../views/deliveries.js";
import { deliveryView } from "../views/delivery.js";
import { drillView } from "../views/drill.js";
import { endpointView } from "../views/endpoint.js";
import { endpointsView } from "../views/endpoints.js";
import { eventView } from "../views/event.js";
import { eventsView } from "../views/events.js";
import { overviewView } from "../views/overview.js";
import { replayView } from "../views/replay.js";
import { reviewView } from "../views/review.js";
import { searchView } from "../views/search.js";
import { newShell } from "../views/shell.js";
import { expiredView, signInView } from "../views/sign_in.js";
import { ApiError, storedKey } from "./api.js";
import { currentPlace } from "./router.js";
import { caller, identify } from "./session.js";

/** By the route, in which * is an id. @type {Record<string, (params: Params, id: string) => Child>} */
const VIEWS = {
  "/": overviewView,
  "/endpoints": endpointsView,
  "/endpoints/*": endpointView,
  "/events": eventsView,
  "/events/*": eventView,
  "/deliveries": deliveriesView,
  "/deliveries/*": deliveryView,
  "/dead-letters": deadLettersView,
  "/review": reviewView,
  "/replays/*": replayView,
  "/drills/*": drillView,
  "/search": searchView,
};

const FROM_LINK_ITEM = "hookd.from_link";

/** Null while nobody is signed in. @type {ReturnType<typeof newShell> | null} */
let shell = null;
let shownRoute = "";

function unknownView() {
  return [
    heading("Not found"),
    emptyState("search", "There is no such page", "Check the address."),
  ];
}

function showView() {
  if (!shell) return;
  const { route, params } = currentPlace();
  const [, section, id] = route.split("/");
  const view = VIEWS[`/${section}${id ? "/*" : ""}`] ?? unknownView;
  const restoreFocus = focusKeeper(document.body);

  closeDialogs();
  shell.show(section, view(params, id));
  if (route === shownRoute) restoreFocus();
  else if (shownRoute) shell.focusContent();
  shownRoute = route;
}

/** @param {Node} page */
function showOutside(page) {
  shell = null;
  document.body.replaceChildren(page);
  document.querySelector("input")?.focus();
}

/** @param {string} [problem] */
function signOut(problem) {
  storedKey.clear();
  sessionStorage.removeItem(FROM_LINK_ITEM);
  showOutside(signInView(signIn, problem));
}

/** @param {string} key */
function signIn(key) {
  // Anything else could not even be put in a header.
  if (!/^[ -~]+$/.test(key)) return signOut("That key is not valid.");
  storedKey.set(key);
  void start();
}

/** @param {ApiError} error */
function onRefused(error) {
  const expired = error.code === "expired";
  // The token is kept, so that reloading says the same.
  if (expired || sessionStorage.getItem(FROM_LINK_ITEM)) showOutside(expiredView(expired, signOut));
  else signOut("That key is not valid, or has been revoked.");
}

async function start() {
  if (!storedKey.get()) return signOut();
  try {
    await identify();
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 401)) showOutside(errorState(error, start));
    return;
  }
  if (caller.role === "publish") return signOut("That key may only publish events.");
  shell = newShell(signOut);
  shownRoute = "";
  document.body.replaceChildren(shell.element);
  showView();
}

/** Takes the key out of a link such as #token=..., and out of the address bar and the history. */
function takeKeyFromLink() {
  const [, kind, key] = location.hash.match(/^#(key|token)=(.*)/) ?? [];
  if (!kind) return false;
  history.replaceState(null, "", kind === "token" ? "#/endpoints" : "#/");
  sessionStorage.setItem(FROM_LINK_ITEM, kind === "token" ? "yes" : "");
  signIn(new URLSearchParams(`key=${key.replaceAll("+", "%2B")}`).get("key") ?? "");
  return true;
}

addEventListener("hookd:refused", (event) => onRefused(/** @type {CustomEvent} */ (event).detail));
addEventListener("hashchange", () => takeKeyFromLink() || showView());
if (!takeKeyFromLink()) void start();
