import { layer, number, panel, view } from "assets/charts.js";
import { EVALUATIONS, search } from "assets/scores.js";
import { rowsOf } from "assets/tables.js";

view({
  id: "coverage",
  title: "Cells filled",
  shown: search?.pattern,
  build() {
    const rows = rowsOf(search.batches).map((batch) => ({ evaluations: batch.evaluations, value: batch.filled_cells }));
    const line = layer("line", {}, { interpolate: "step-after", strokeWidth: 2 });
    const chart = panel(620, 240, { x: EVALUATIONS, y: number("value", "Cells filled", { zero: true }) }, line);
    return {
      figures: [{ name: "cells filled", rows, panels: [chart] }],
      caption: ["While the line still rises, a larger budget would find more patterns."],
    };
  },
});
