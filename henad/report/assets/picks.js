// Which runs a click stands for: `{ run }`, or `{ configs }` for all the runs of those. Only the app listens.

import { isNumber } from "assets/tables.js";

let listener = null;

export const whenPicked = (listen) => (listener = listen);
export const announcePick = (runs) => listener?.(runs);

function runsOf(figure, { datum, mark }) {
  if (!datum || mark.role !== "mark") return null;
  if (isNumber(datum.run_id)) return { run: datum.run_id };
  const configs = figure.configsOf?.(datum, mark.marktype) ?? [datum.config_id ?? datum.candidate_id].filter(isNumber);
  return configs.length ? { configs } : null;
}

/** `view` is Vega's, and draws `figure` in `chart`. */
export function makePickable(figure, view, chart) {
  const runsAt = (item) => listener && item && runsOf(figure, item);
  view.addEventListener("click", (_, item) => runsAt(item) && announcePick(runsAt(item)));
  view.addEventListener("pointerover", (_, item) => chart.classList.toggle("pickable", Boolean(runsAt(item))));
  view.addEventListener("pointerout", () => chart.classList.remove("pickable"));
}
