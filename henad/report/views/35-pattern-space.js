import { dotSize } from "assets/blocks.js";
import { layer, number, PADDED, panel, shade, span, view } from "assets/charts.js";
import { aggregated, search } from "assets/scores.js";
import { counted, isNumber, rowsOf, short } from "assets/tables.js";

function evaluations(x, y) {
  const rows = rowsOf(search.dots).filter((row) => isNumber(row.x));
  const chart = panel(
    620,
    380,
    { x: number("x", x, PADDED), y: number("y", y, PADDED) },
    layer("circle", {}, { size: dotSize(rows.length) }),
  );
  return { rows, chart, caption: ["The search has written no archive yet, so a dot is one evaluation."] };
}

function archive(x, y) {
  const { ranges, filled, all_cells, outside, cells, candidates } = search.archive;
  const rows = rowsOf(cells);
  const bounds = (channel, title) => {
    const ends = [`${channel}_min`, `${channel}_max`];
    return span(channel, title, { domain: ends.map((end) => ranges[end]), nice: false }, ends);
  };
  const color = { ...shade(rows, "Hits (log scale)", "hits"), scale: { type: "log" } };
  return {
    rows,
    configsOf: ({ x_min, y_min }) => [candidates[rows.findIndex((row) => row.x_min === x_min && row.y_min === y_min)]],
    chart: {
      ...panel(620, 380, { ...bounds("x", x), ...bounds("y", y) }, layer("rect", { color })),
      view: { fill: "#f1f3f5" },
    },
    caption: [
      `${short(filled)} of ${short(all_cells)} cells are filled.`,
      outside
        ? `${counted(outside, "evaluation")} fell outside the axes, into the cells at the edge.`
        : "No evaluation fell outside the axes.",
      search.unscored && `${counted(search.unscored, "evaluation")} had no value, and no cell.`,
      rows.length < filled && `Only the ${short(rows.length)} cells with most hits are drawn.`,
    ],
  };
}

view({
  id: "search",
  title: "Pattern space",
  shown: search?.pattern,
  build() {
    const draw = search.archive ? archive : evaluations;
    const { chart, caption, ...figure } = draw(...search.pattern.map(aggregated));
    return { figures: [{ name: "pattern space", ...figure, panels: [chart] }], caption };
  },
});
