// A link to each section, once all are there.

import { element } from "assets/browser.js";

const { document } = window;

for (const section of document.querySelectorAll("section")) {
  document
    .querySelector("nav div")
    .append(element("a", { href: `#${section.id}`, textContent: section.querySelector("h2").textContent }));
}
