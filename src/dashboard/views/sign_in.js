// What shows while nobody is signed in.

import { brandName, isBranded } from "../app/brand.js";
import { isFramed } from "../app/key.js";
import { lastReturnUrl } from "../app/session.js";
import { h } from "../ui/dom.js";
import { textField, textOf } from "../ui/form.js";
import { button, heading } from "../ui/parts.js";
import { brand, returnLink } from "./brand.js";

/** @param {...Child} content */
const gate = (...content) => h("main", "gate", brand(), h("div", "card", content));

const SOURCE = isBranded ? brandName : "the site that sent you here";

/** @param {(key: string) => void} signIn @param {string} [problem] */
export function signInView(signIn, problem) {
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    signIn((textOf(new FormData(form), "key") ?? "").replace(/^bearer\s+/i, ""));
  };
  const form = h(
    "form",
    { onsubmit, method: "post" },
    textField("API key", "key", {
      type: "password",
      required: true,
      help: "It is kept in this tab only, until you close it.",
    }),
    problem && h("p", { class: "problem", role: "alert" }, problem),
    h("button", "button primary", "Sign in"),
  );
  const about = `If you are a customer, you need no key: open your webhook settings from ${SOURCE}.`;
  return gate(heading("Sign in", { about }), form);
}

/** For a customer whose link does not work. @param {string} title @param {() => void} signInInstead */
export function linkEndedView(title, signInInstead) {
  const returnUrl = lastReturnUrl();
  const about = isFramed
    ? "Reload this page to get a new one."
    : `To get a new one, go back to ${SOURCE} and open your webhook settings again.`;
  return gate(
    heading(title, { about }),
    h(
      "div",
      "actions",
      returnUrl && returnLink(returnUrl, "primary"),
      !isFramed && button("Staff sign-in", signInInstead, "bare"),
    ),
  );
}
