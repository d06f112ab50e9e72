// Shows the view that the address names.

import { focusKeeper } from "../ui/dom.js";
import { closeDialogs } from "../ui/dialog.js";
import { emptyState, heading } from "../ui/parts.js";
import { catchUpView } from "../views/arrivals.js";
import { auditView } from "../views/audit.js";
import { catalogueView } from "../views/catalogue.js";
import { deadLettersView } from "../views/dead_letters.js";
import { deliveriesView } from "../views/deliveries.js";
import { deliveryView } from "../views/delivery.js";
import { drillView } from "../views/drill.js";
import { endpointView } from "../views/endpoint.js";
import { endpointsView } from "../views/endpoints.js";
import { eventView } from "../views/event.js";
import { eventsView } from "../views/events.js";
import { keysView } from "../views/keys.js";
import { overviewView } from "../views/overview.js";
import { showPublicCatalogue } from "../views/public_catalogue.js";
import { replayView } from "../views/replay.js";
import { replaysView } from "../views/replays.js";
import { reviewView } from "../views/review.js";
import { withinScope } from "../views/scope.js";
import { searchView } from "../views/search.js";
import { mayOpen, newShell } from "../views/shell.js";
import { tenantsView } from "../views/tenants.js";
import { begin, signOut } from "./access.js";
import { currentPlace } from "./router.js";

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
  "/replays": replaysView,
  "/replays/*": replayView,
  "/catch-ups/*": catchUpView,
  "/drills/*": drillView,
  "/event-types": catalogueView,
  "/tenants": tenantsView,
  "/keys": keysView,
  "/audit": auditView,
  "/search": searchView,
};

/** The section that a view is under, if it has none of its own. @type {Record<string, string>} */
const PARENTS = { "catch-ups": "endpoints", drills: "endpoints" };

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
  const view = (mayOpen(section) && VIEWS[`/${section}${id ? "/*" : ""}`]) || unknownView;
  const restoreFocus = focusKeeper(document.body);

  closeDialogs();
  const draw = () => view(params, id);
  shell.show(PARENTS[section] ?? section, id ? draw() : withinScope(section, params.tenant, draw));
  if (route === shownRoute) restoreFocus();
  else if (shownRoute) shell.focusContent();
  shownRoute = route;
}

function enter() {
  shell = newShell(signOut);
  shownRoute = "";
  document.body.replaceChildren(shell.element);
  showView();
}

if (location.pathname.endsWith("/catalogue")) showPublicCatalogue();
else begin({ enter, leave: () => (shell = null), navigate: showView });
