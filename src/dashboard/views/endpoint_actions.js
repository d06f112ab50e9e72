// What can be done to an endpoint, besides editing it.

import { get, getMany, path, send } from "../app/api.js";
import { go, href } from "../app/router.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { selectField, textOf } from "../ui/form.js";
import { copyable, toast } from "../ui/parts.js";

/** @param {Endpoint} endpoint @param {Endpoint["status"]} status @param {string} message */
export async function setStatus(endpoint, status, message) {
  await send("PATCH", path`/endpoints/${endpoint.id}`, { status });
  toast(message);
}

/** @param {Endpoint} endpoint */
export function disableEndpoint(endpoint) {
  const warning =
    "Its waiting deliveries become dead letters, and none are made for new events. To only hold them back, pause it instead.";
  const action = () => setStatus(endpoint, "disabled", "Endpoint disabled");
  openDialog("Disable this endpoint?", h("p", "", warning), {
    label: "Disable",
    danger: true,
    action,
  });
}

/** @param {Endpoint} endpoint */
export function deleteEndpoint(endpoint) {
  const action = async () => {
    await send("DELETE", path`/endpoints/${endpoint.id}`);
    go(href("/endpoints"));
    toast("Endpoint deleted");
  };
  const warning = [
    "Nothing more is sent to ",
    h("b", "", endpoint.url),
    ", and its waiting deliveries are cancelled. This cannot be undone.",
  ];
  openDialog("Delete this endpoint?", h("p", "", warning), {
    label: "Delete",
    danger: true,
    action,
  });
}

/** @param {Secret} answer @param {string} advice */
function showSecret({ secret, public_key }, advice) {
  const title = secret ? "Signing secret" : "Public key";
  openDialog(title, [
    h("p", "", advice),
    h("div", "secret", copyable(secret ?? public_key ?? null, title.toLowerCase())),
  ]);
}

/** @param {Endpoint} endpoint */
export async function revealSecret(endpoint) {
  showSecret(
    await get(path`/endpoints/${endpoint.id}/secret`),
    "Your server uses this to check that a request is genuine.",
  );
}

/** @param {Endpoint} endpoint */
export function rotateSecret(endpoint) {
  const action = async (/** @type {FormData} */ values) => {
    const rotated = await send("POST", path`/endpoints/${endpoint.id}/secret/rotate`, {
      overlap: values.get("overlap"),
    });
    showSecret(rotated, "This is the new one. Put it on your server before the old one stops.");
  };
  openDialog(
    "Rotate the secret",
    selectField(
      "Keep signing with the old secret for",
      "overlap",
      [
        ["24h", "24 hours"],
        ["1h", "1 hour"],
        ["7d", "7 days"],
        ["0s", "No time at all: it has leaked"],
      ],
      { help: "That leaves time to update your server without missing an event." },
    ),
    { label: "Rotate", action },
  );
}

/** The types that a test or a drill can send an example of. */
export async function exampleTypeField() {
  const names = (await getMany("/event-types"))
    .map((/** @type {EventType} */ type) => type.name)
    .sort();
  return selectField("Event type", "type", [
    ["", "hookd.test"],
    ...names.map((name) => /** @type {[string, string]} */ ([name, name])),
  ]);
}

/** @param {Endpoint} endpoint */
export async function sendTest(endpoint) {
  const action = async (/** @type {FormData} */ values) => {
    const sent = await send("POST", path`/endpoints/${endpoint.id}/test`, {
      type: textOf(values, "type"),
    });
    go(href(path`/deliveries/${sent.delivery_id}`));
  };
  const about = "An example event goes to this endpoint alone, signed and retried like any other.";
  openDialog("Send a test event", [h("p", "", about), await exampleTypeField()], {
    label: "Send",
    action,
  });
}
