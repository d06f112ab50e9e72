import { path, send } from "../app/api.js";
import { caller } from "../app/session.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { choice, selectField, textField, textOf } from "../ui/form.js";
import { copyable, relativeTime } from "../ui/parts.js";

/** @param {FormData} values */
async function create(values) {
  const tenant = textOf(values, "tenant") ?? "";
  const body = { ttl: values.get("ttl"), read_only: values.has("read_only") };
  const { url, expires_at } = await send("POST", path`/tenants/${tenant}/portal`, body);
  openDialog("Portal link", [
    h(
      "p",
      "",
      "Whoever has this link sees the webhooks of ",
      h("b", "", tenant),
      ". It expires ",
      relativeTime(expires_at),
      ".",
    ),
    h("div", "secret", copyable(url, "link")),
  ]);
}

/** @param {string | undefined} tenant */
export function makePortalLink(tenant) {
  openDialog(
    "Make a portal link",
    [
      h("p", "", "The link opens this dashboard for one tenant, with no key to sign in with."),
      textField("Tenant", "tenant", { value: caller.tenant ?? tenant, required: true }),
      selectField("Valid for", "ttl", [
        ["1h", "1 hour"],
        ["24h", "24 hours"],
        ["7d", "7 days"],
      ]),
      choice("Read only", "read_only", { help: "It cannot change anything, or see a secret." }),
    ],
    { label: "Make link", action: create },
  );
}
