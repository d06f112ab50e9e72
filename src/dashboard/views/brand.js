// The operator's name and logo, and the way back to the operator's own pages.

import { brandName, hasLogo, isBranded, wearsBrand } from "../app/brand.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";

export function brand() {
  const mark = (/** @type {Child} */ symbol) =>
    h("span", { class: "mark", "aria-hidden": "true" }, symbol);
  if (!wearsBrand || (!isBranded && !hasLogo))
    return h("div", "brand", mark(icon("logo")), "hookd");
  const logo = hasLogo ? h("img", { src: "logo", alt: "" }) : mark([...brandName][0]);
  return h("div", "brand", logo, isBranded && h("span", "", brandName));
}

/** The one link that leads out: to the operator's page that gives out portal links. @param {string} url @param {string} kind */
export function returnLink(url, kind) {
  const label = isBranded ? `Back to ${brandName}` : `Back to ${new URL(url).host}`;
  return h("a", { class: `button ${kind}`, href: url, target: "_top" }, label);
}
