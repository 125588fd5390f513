// The table of runs, with the commands that repeat each one.

import { element, followers, sectionFor, selector, shared } from "assets/browser.js";
import { menu } from "assets/charts.js";
import { isFailed, runs } from "assets/configs.js";
import { announcePick } from "assets/picks.js";
import { reading } from "assets/reading.js";
import { study } from "assets/study.js";
import { short } from "assets/tables.js";

function runsTable(section) {
  const PAGE = 15;
  const USES = ["Run it again and compare it with its row:", "Write its stats at every tick to run.csv:"];
  const FILTERS = {
    all: () => true,
    failed: isFailed,
    [`chosen ${study.noun}s`]: (run) => shared.configs.includes(run.config_id),
  };
  const columns = Object.keys(study.runs).filter((name) => name !== "note");
  const commands = new Map(runs.map((run, row) => [run, study.commands[row]]));
  const state = (reading.table = { filter: "all", column: "run_id", direction: 1, page: 0, ...reading.table });
  if (!columns.includes(state.column)) state.column = "run_id";
  const [controls, scroller, pager, replay] = ["controls", "scroll", "pager", "replay"].map((className) =>
    element("div", { className }),
  );
  section.append(controls, scroller, pager, replay);
  const filters = menu(Object.keys(FILTERS), state.filter);
  controls.append(selector("Show", filters, (filter) => update({ filter, page: 0 })));
  const picked = () => runs.find((run) => run.run_id === state.run_id) ?? runs.find(isFailed) ?? runs[0];

  function compare(first, second) {
    // Seeds travel as text, since a double cannot hold them.
    const [a, b] = [first, second].map((run) => (state.column === "seed" ? BigInt(run.seed) : run[state.column]));
    if (a === null || b === null) return (a === null) - (b === null);
    return state.direction * ((a > b) - (a < b));
  }

  function heading(column) {
    const sorted = column === state.column;
    const onclick = () => update({ column, direction: sorted ? -state.direction : 1, page: 0 });
    const ariaSort = sorted ? (state.direction > 0 ? "ascending" : "descending") : "none";
    return element(
      "th",
      { ariaSort },
      element("button", { textContent: column.replace(/^config_id$/, `${study.noun}_id`), onclick }),
    );
  }

  function line(run) {
    const cells = columns.map((column) => element("td", { textContent: run[column] ?? "" }));
    const status = cells[columns.indexOf("status")];
    status.className = run.status === "ok" ? "text" : "text bad";
    if (run.note) status.append(element("span", { className: "note", textContent: run.note, title: run.note }));
    const pick = () => {
      update({ run_id: run.run_id });
      announcePick({ run: run.run_id });
    };
    const onkeydown = (event) => event.key === "Enter" && pick();
    return element(
      "tr",
      { className: run === picked() ? "picked" : "", tabIndex: 0, onclick: pick, onkeydown },
      ...cells,
    );
  }

  function update(changes) {
    Object.assign(state, changes);
    const found = runs.filter(FILTERS[state.filter]).sort(compare);
    state.page = Math.max(0, Math.min(state.page, Math.ceil(found.length / PAGE) - 1));
    const start = state.page * PAGE;
    const page = found.slice(start, start + PAGE);
    const head = element("thead", {}, element("tr", {}, ...columns.map(heading)));
    scroller.replaceChildren(element("table", {}, head, element("tbody", {}, ...page.map(line))));
    const turn = (textContent, by, disabled) =>
      element("button", { textContent, disabled, onclick: () => update({ page: state.page + by }) });
    const position = found.length ? `${start + 1}–${start + page.length} of ${short(found.length)}` : "No runs";
    pager.replaceChildren(
      turn("Previous", -1, !start),
      turn("Next", 1, start + PAGE >= found.length),
      element("span", { textContent: position }),
    );
    replay.replaceChildren(
      element("h3", { textContent: `Repeat run ${picked().run_id}` }),
      element("p", { textContent: picked().note }),
      ...commands
        .get(picked())
        .flatMap((textContent, place) => [
          element("p", { className: "caption", textContent: USES[place] }),
          element("pre", { textContent }),
        ]),
    );
  }

  followers.configs.add(() => update({}));
  update({});
}

if (runs.length) runsTable(sectionFor({ id: "runs", title: "Runs" }));
