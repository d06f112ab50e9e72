// A view's address is the URL's fragment, such as #/deliveries?status=dead.

import { queryString } from "./api.js";

export function currentPlace() {
  const [route, ...query] = location.hash.slice(1).split("?");
  /** @type {Params} */
  const params = Object.fromEntries(new URLSearchParams(query.join("?")));
  return { route: route || "/", params };
}

/** A link that stays with the chosen tenant. @param {string} route @param {Query} [params] */
export function href(route, params = {}) {
  return `#${route}${queryString({ tenant: currentPlace().params.tenant, ...params })}`;
}

/** A link to this view with other filters, from its first page. @param {Query} changes */
export function hrefWith(changes) {
  const { route, params } = currentPlace();
  return href(route, { ...params, cursor: null, ...changes });
}

/** @param {string} link */
export function go(link) {
  location.hash = link;
}

/** Leaves no step in the history. @param {string} link */
export function redirect(link) {
  location.replace(link);
}
