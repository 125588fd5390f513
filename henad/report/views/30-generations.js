import { byGroup, layer, LEGEND_ABOVE, number, panel, view, WHOLE } from "assets/charts.js";
import { scoreChannel, search } from "assets/scores.js";
import { rowsOf } from "assets/tables.js";

const RANKS = ["best", "median", "worst"];
const generations = rowsOf(search?.generations);

view({
  id: "generations",
  title: "Generations",
  shown: generations.length,
  build() {
    const rows = RANKS.flatMap((group) =>
      generations.map((row) => ({ generation: row.generation, group, value: row[group] })),
    );
    const x = { ...number("generation", "Generation"), ...WHOLE };
    const chart = panel(
      620,
      260,
      { x, y: scoreChannel(rows), color: byGroup(RANKS, LEGEND_ABOVE) },
      layer("line", {}, { strokeWidth: 1.8 }),
      layer("circle", {}, { size: 18, opacity: 1 }),
    );
    return {
      figures: [{ name: "generations", rows, panels: [chart] }],
      caption: [
        "The scores of each finished generation's members.",
        rows.some((row) => row.value === null) && "At a gap, that member had no score.",
      ],
    };
  },
});
