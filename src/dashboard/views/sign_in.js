// What shows while nobody is signed in.

import { h } from "../ui/dom.js";
import { textField, textOf } from "../ui/form.js";
import { icon } from "../ui/icons.js";
import { button, heading } from "../ui/parts.js";

export const brand = () => h("div", "brand", h("span", "mark", icon("logo")), "hookd");

/** @param {...Child} content */
const gate = (...content) => h("main", "gate", brand(), h("div", "card", content));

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
  return gate(
    heading("Sign in", { about: "Use an admin key, or a read key to look around." }),
    form,
  );
}

/** @param {boolean} expired or else revoked or mistyped @param {() => void} signOut */
export function expiredView(expired, signOut) {
  const about =
    "Go back to the site that sent you here, and open your webhook settings again to get a new one.";
  return gate(
    heading(expired ? "This link has expired" : "This link is not valid", { about }),
    button("Sign in with a key instead", () => signOut()),
  );
}
