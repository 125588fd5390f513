// Serves the app's Results tab, which shows the page in a frame. It tells the app what is clicked, and what is chosen.

import { firstDrawings } from "assets/browser.js";
import { announcePick, whenPicked } from "assets/picks.js";
import { reading } from "assets/reading.js";

const { document } = window;
const tell = (message) => window.parent.postMessage(message, "*");
const sections = [...document.querySelectorAll("section")];
const details = [...document.querySelectorAll("details")];
const summaryOf = (detail) => detail.querySelector("summary").textContent;

/** From the section at the top, since those above it may grow. */
function place() {
  const top = sections.findLast((section) => section.getBoundingClientRect().top <= 0);
  return top ? { id: top.id, down: -top.getBoundingClientRect().top } : { down: window.scrollY };
}

function goTo({ id, down }) {
  window.scrollTo(0, (id ? (document.getElementById(id)?.offsetTop ?? 0) : 0) + down);
}

let [isInMenu, lastPlace] = [false, null];

function tellReading() {
  reading.details = details.map((detail) => [summaryOf(detail), detail.open]);
  if (document.body.offsetHeight) lastPlace = place(); // a hidden page has none
  tell({ type: "reading", reading, place: lastPlace, isInMenu });
}

const opened = new Map(reading.details);
details.forEach((detail) => (detail.open = opened.get(summaryOf(detail)) ?? detail.open));

document.body.classList.add("framed");
whenPicked((runs) => tell({ type: "picked", runs }));
for (const row of document.querySelectorAll("tr[data-run], tr[data-config]")) {
  const { run, config } = row.dataset;
  const pick = () => announcePick(run ? { run: +run } : { configs: [+config] });
  Object.assign(row, { tabIndex: 0, onclick: pick, onkeydown: (event) => event.key === "Enter" && pick() });
}

for (const type of ["pointerdown", "change", "click", "keyup", "scroll", "toggle", "blur"]) {
  const note = ({ target }) => {
    if (type !== "click") isInMenu = type === "pointerdown" && target.tagName === "SELECT";
    setTimeout(tellReading); // once the page's own handlers have run
  };
  window.addEventListener(type, note, true);
}

window.addEventListener("message", ({ source, data }) => {
  if (source !== window.parent) return;
  if (data.place) goTo(data.place);
  tell({ type: "placed" });
});

Promise.all(firstDrawings).finally(() => tell({ type: "drawn" }));
