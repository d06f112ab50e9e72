// The API's codes in plain words, and the choice between an operator's words and a customer's.

import { isCustomer } from "./session.js";

/**
 * The one that suits the reader. Call it while drawing, since nobody is signed in when a module loads.
 * @template Words @param {Words} toOperator @param {Words} toCustomer
 */
export const say = (toOperator, toCustomer) => (isCustomer() ? toCustomer : toOperator);

/** What a customer calls the things that an operator has a term for. */
const CUSTOMER_TERMS = {
  "dead letter": "failed delivery",
  "dead letters": "failed deliveries",
  "Dead letters": "Failed deliveries",
  Review: "Unconfirmed",
  tenant: "account",
  Tenant: "Account",
  Accepted: "Created",
  "Accepted from": "Created from",
  "Accepted until": "Created until",
  "Events accepted": "Events",
  Backlog: "Waiting",
  Drill: "Receiver check",
  drill: "receiver check",
};

/** An operator's term, or the customer's word for it. @param {keyof typeof CUSTOMER_TERMS} name */
export const term = (name) => say(name, CUSTOMER_TERMS[name]);

/** @type {Record<Delivery["status"], [string, Tone]>} */
export const DELIVERY_STATUSES = {
  delivered: ["Delivered", "good"],
  pending: ["Waiting", "plain"],
  claimed: ["Sending", "info"],
  needs_reconciliation: ["Outcome unknown", "warn"],
  /** @returns {[string, Tone]} */
  get dead() {
    return [say("Dead letter", "Failed"), "bad"];
  },
  cancelled: ["Cancelled", "plain"],
};

/** A drill's findings are told apart from its status. @type {Record<Drill["status"], [string, Tone]>} */
export const DRILL_STATUSES = {
  running: ["Running", "info"],
  done: ["Finished", "plain"],
  interrupted: ["Interrupted", "warn"],
};

/** @type {Record<string, [string, string]>} */
export const DEAD_REASONS = {
  exhausted: ["Out of retries", "Every attempt in the retry schedule has been used."],
  expired: ["Expired", "The retry window ended before an attempt succeeded."],
  at_most_once: ["Sent once only", "The guarantee is at most once, so it was not tried again."],
  endpoint_disabled: ["Endpoint disabled", "The endpoint was disabled while this was waiting."],
  given_up: ["Given up", "Someone gave it up during review."],
  too_large: ["Too large", "The endpoint's template made the body too large to send."],
};

/** @type {Record<string, string>} */
export const CANCEL_REASONS = {
  requested: "Someone cancelled it.",
  endpoint_deleted: "Its endpoint was deleted.",
  erased: "The event's data was erased before it was delivered.",
  purged: "It is no longer kept for a replay.",
};

/** @type {Record<string, string>} */
export const GUARANTEES = {
  at_least_once: "At least once",
  at_most_once: "At most once",
  reconcile: "Reconcile unknown outcomes",
};

/** @type {Record<Verdict["verdict"], [string, Tone]>} */
export const VERDICTS = {
  safe: ["Safe to send again", "good"],
  uncertain: ["May already have been processed", "warn"],
  duplicate: ["Already delivered", "warn"],
  impossible: ["Cannot be sent again", "bad"],
};

/** @type {Record<string, [string, string]>} */
const ERRORS = {
  dns: ["DNS error", "The host name could not be resolved. Check its spelling and DNS records."],
  connect: [
    "No connection",
    "No connection could be made. The server may be down, or a firewall may be in the way.",
  ],
  tls: [
    "TLS error",
    "No secure connection could be agreed. Check that the certificate is current, complete and for this host, and that the server wants none from its clients.",
  ],
  timeout: ["Timed out", "The exchange did not end in time. Read the request, answer, and then do slow work."],
  reset: [
    "Connection lost",
    "The connection closed before the exchange was complete. The server may have crashed or restarted.",
  ],
  protocol: ["Bad reply", "The answer was not valid HTTP. Check the URL's scheme and port."],
  blocked_address: ["Blocked address", "The host is not at a public address, so nothing was sent."],
  auth: ["No token", "The OAuth2 token server gave no token. Check the client id and secret."],
  lease_expired: ["Interrupted", "The sender stopped before it could record an answer."],
  reported: ["Not confirmed", "The receiver pulled it, and did not acknowledge it as delivered."],
};

/** @type {Record<number, string>} */
const STATUS_CODES = {
  400: "The server called the request invalid. Its signature check or its parser may have failed.",
  401: "The server did not accept the credentials. Check that it has the current signing secret.",
  403: "The server forbade the request. Check its signing secret, firewall and CSRF protection.",
  404: "The server has nothing at this URL. Check the path.",
  405: "The server does not take POST requests at this URL.",
  408: "The server gave up waiting, for the request or for its own handler.",
  410: "The server says that this URL is gone for good.",
  413: "The payload is larger than the server allows.",
  429: "The server asked for fewer requests. A rate limit on the endpoint can prevent this.",
  502: "A proxy got no valid answer from the application behind it.",
  503: "The server is overloaded, or down for maintenance.",
  504: "A proxy gave up waiting for the application behind it.",
  524: "A CDN gave up waiting for the application behind it.",
};

/** @param {number | null} code @param {string | null} error */
export function resultLabel(code, error) {
  return ERRORS[error ?? ""]?.[0] ?? (code ? `HTTP ${code}` : error);
}

/** @param {number | null} code @param {string | null} error */
export function explainError(code, error) {
  if (error && error in ERRORS) return ERRORS[error][1];
  if (!code || code < 300) return null;
  if (code in STATUS_CODES) return STATUS_CODES[code];
  if (code < 400)
    return "The server redirected, and redirects are not followed. Use the final URL.";
  if (code < 500) return "The server refused the request.";
  return "The server failed while handling the request. Its own logs should say why.";
}
