// An attempt's request as it was sent, and the headers of its reply.

import { get, path } from "../app/api.js";
import { codeBlock } from "../ui/code_block.js";
import { h } from "../ui/dom.js";
import { live } from "../ui/live.js";

/** The folds of this page, which outlast each redraw of the timeline. @type {Map<string, HTMLElement>} */
const folds = new Map();
addEventListener("hashchange", () => folds.clear(), true);

/** @type {Record<string, string>} */
const PARTS = {
  "request.body": "The body",
  "request.headers": "The headers",
  response_headers: "The reply's headers",
};

/** @param {Record<string, string>} headers */
const headerLines = (headers) =>
  Object.entries(headers).map(([name, value]) => [h("span", "key", name), `: ${value}\n`]);

/** @param {string} title @param {Child} content */
function block(title, content) {
  const shown = h("span", "", content);
  return codeBlock(title, shown.textContent ?? "", shown);
}

/** @param {SentRequest} attempt */
function render({ url, request, response_headers: replyHeaders, unknown }) {
  const gaps = Object.entries(unknown).map(([part, why]) =>
    h("p", "muted", `${PARTS[part] ?? part.replace("request.headers.", "")}: ${why}`),
  );
  const firstLine = url && `${request.method} ${url}\n`;
  return [
    request.headers && block("Request headers", [firstLine, headerLines(request.headers)]),
    request.body !== null && block("Request body", request.body),
    replyHeaders && block("Reply headers", headerLines(replyHeaders)),
    gaps,
  ];
}

/** It is loaded when it is first opened, since the body may be large. @param {Attempt} attempt */
export function sentRequest({ id, outcome, status_code }) {
  const hasReplyHeaders = outcome !== "succeeded" && status_code !== null;
  const label = hasReplyHeaders ? "Request, and the reply's headers" : "Request";
  const fold = folds.get(id) ?? h("details", { class: "sent", "data-key": id }, h("summary"));
  fold.firstChild?.replaceWith(h("summary", "", label));
  fold.ontoggle = () => {
    if (fold.childElementCount > 1) return;
    fold.append(live(() => get(path`/attempts/${id}`), render, Infinity));
  };
  folds.set(id, fold);
  return fold;
}
