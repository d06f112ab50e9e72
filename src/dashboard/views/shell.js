// What surrounds every view: navigation, search, and the choice of tenant.

import { get, getMany } from "../app/api.js";
import { shortNumber } from "../app/format.js";
import { isFramed } from "../app/key.js";
import { currentPlace, go, href, hrefWith } from "../app/router.js";
import {
  caller,
  isAdmin,
  isCustomer,
  mayManage,
  portalLink,
  seesAllTenants,
} from "../app/session.js";
import { say, term } from "../app/words.js";
import { fill, h } from "../ui/dom.js";
import { suggestingInput } from "../ui/filters.js";
import { icon } from "../ui/icons.js";
import { live } from "../ui/live.js";
import { badge, button, relativeTime } from "../ui/parts.js";
import { brand, returnLink } from "./brand.js";

/** @returns {[string, string, import("../ui/icons.js").IconName, ("dead_letters" | "needs_reconciliation")?][]} */
const allSections = () => [
  ["", "Overview", "chart"],
  ["endpoints", "Endpoints", "globe"],
  ["events", "Events", "bolt"],
  ["deliveries", "Deliveries", "send"],
  ["dead-letters", say("Dead letters", "Failed"), "inbox", "dead_letters"],
  ["review", term("Review"), "question", "needs_reconciliation"],
  ["replays", "Replays", "again"],
  ["event-types", "Event types", "book"],
  ["tenants", seesAllTenants() ? "Tenants" : "Tenant", "people"],
  ["keys", "Keys", "key"],
  ["audit", "Audit trail", "list"],
];

/** Whether the reader has this part of the dashboard. @param {string} section */
export function mayOpen(section) {
  if (section === "keys" || section === "audit") return isAdmin();
  return section !== "tenants" || !isCustomer();
}

function navigation() {
  const open = allSections().filter(([section]) => mayOpen(section));
  const items = open.map(([section, label, symbol, level]) => {
    const counter = h("span", "counter");
    const hidden = isCustomer() && level === "needs_reconciliation";
    return { section, level, counter, anchor: h("a", { hidden }, icon(symbol), label, counter) };
  });
  const loadLevels = () =>
    get("/stats", { tenant: currentPlace().params.tenant }).catch(() => null);
  const showLevels = (/** @type {Stats | null} */ stats) => {
    for (const { level, counter, anchor } of items) {
      fill(counter, level && stats?.[level] ? shortNumber(stats[level]) : null);
      // Most customers never have an unknown outcome, and need not wonder what one is.
      if (level === "needs_reconciliation")
        anchor.hidden = isCustomer() && !stats?.[level] && !anchor.ariaCurrent;
    }
    return null;
  };
  const poller = h("div", { hidden: true });
  return {
    element: h(
      "nav",
      { "aria-label": "Sections" },
      items.map(({ anchor }) => anchor),
      poller,
    ),
    /** @param {string} current */
    update(current) {
      for (const { section, anchor } of items) {
        anchor.href = href(`/${section}`);
        anchor.ariaCurrent = section === current ? "page" : null;
        // On a phone the sections are one row, which scrolls.
        if (section === current) anchor.parentElement?.scrollTo(anchor.offsetLeft - 120, 0);
      }
      fill(poller, live(loadLevels, showLevels, 5000));
    },
  };
}

function searchBox() {
  const label = say("Find by id, reference or idempotency key", "Find by id or reference");
  const input = h("input", {
    type: "search",
    name: "q",
    placeholder: label,
    "aria-label": label,
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    spellcheck: "false",
  });
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    if (input.value.trim()) go(href("/search", { q: input.value.trim() }));
    // The same search again leaves the address as it is.
    dispatchEvent(new Event("hookd:changed"));
    form.reset();
  };
  const form = h(
    "form",
    { class: "search", role: "search", onsubmit },
    icon("search"),
    input,
    h("kbd", "", "/"),
  );
  return form;
}

function tenantPicker() {
  const choose = (/** @type {string} */ tenant) => {
    const { route, params } = currentPlace();
    const [, section, id] = route.split("/");
    if (tenant === (params.tenant ?? "")) return;
    // A list keeps its filters, apart from those that may name another tenant's object.
    if (!id) go(hrefWith(tenant ? { tenant, endpoint_id: null, replay_id: null } : { tenant }));
    else
      go(href(allSections().some(([name]) => name === section) ? `/${section}` : "/", { tenant }));
  };
  const picker = suggestingInput("All tenants", "scope", choose, async () =>
    (await getMany("/tenants")).map((/** @type {Tenant} */ { tenant, name }) => [
      tenant,
      name ?? "",
    ]),
  );
  picker.input.ariaLabel = "Tenant";
  return picker;
}

/** @param {() => void} signOut */
function account(signOut) {
  const readOnly = !mayManage() && badge("Read only", "plain");
  // The host says who is signed in, and renews the link.
  if (isFramed && isCustomer()) return readOnly && h("div", "account", readOnly);
  return h(
    "div",
    "account",
    h(
      "div",
      "",
      h("strong", "", portalLink?.account ?? caller.tenant ?? caller.name),
      readOnly,
      caller.expires_at && h("small", "", "Access ends ", relativeTime(caller.expires_at)),
    ),
    portalLink?.return_url && returnLink(portalLink.return_url, "bare"),
    button("Sign out", () => signOut(), "bare"),
  );
}

addEventListener("keydown", (event) => {
  const typing =
    event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  /** @type {HTMLElement | null} */ (document.querySelector(".search input"))?.focus();
});

/** @param {() => void} signOut */
export function newShell(signOut) {
  const content = h("main", { tabindex: -1 });
  const sections = navigation();
  const tenant = tenantPicker();
  const focusContent = () => {
    content.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  const element = h(
    "div",
    isFramed && isCustomer() ? "shell framed" : "shell",
    button("Skip to content", focusContent, "skip"),
    h("div", "sidebar", brand(), sections.element, account(signOut)),
    h(
      "div",
      "page",
      h("div", "topbar", searchBox(), seesAllTenants() && [tenant.input, tenant.list]),
      content,
    ),
    h("div", { class: "toasts", role: "status" }),
  );

  /** @param {string} section @param {Child} view */
  function show(section, view) {
    sections.update(section);
    tenant.input.value = currentPlace().params.tenant ?? "";
    fill(content, view);
  }
  return { element, show, focusContent };
}
