// The page at /catalogue, which needs no key.

import { currentPlace } from "../app/router.js";
import { fill, h } from "../ui/dom.js";
import { brand } from "./brand.js";
import { catalogueOf } from "./catalogue.js";

export function showPublicCatalogue() {
  const content = h("main");
  const show = () => fill(content, catalogueOf("catalogue.json", currentPlace().params));
  fill(
    document.body,
    h(
      "div",
      "page public",
      h("header", "", brand(), h("a", { href: "catalogue.json" }, "JSON")),
      content,
    ),
    h("div", { class: "toasts", role: "status" }),
  );
  addEventListener("hashchange", show);
  show();
}
