import {
  axes, axesOf, axisOptions, chooseBlocks, configsWith, figureName, forEachPair, grids, hold, imbalanceWords, isPartial,
  LETTER_PIXELS, levelsOf, missingWords, optionLabels, PARTIAL, partialWords, SHADES, unconfounded, varying,
} from "assets/blocks.js";
import { has, layer, outputShade, PALE, panel, view } from "assets/charts.js";
import { dateCell, dateLabels, isDated } from "assets/dates.js";
import { eachOnce, poolsBy } from "assets/pooling.js";
import { study } from "assets/study.js";
import { extent, short } from "assets/tables.js";

const [MOST_LEVELS, MOST_PRINTED, MOST_PRINTED_ACROSS] = [64, 100, 20];
// A cell of a confounded table is sound only if it pools nothing.
const planes = grids.filter(({ axes: { length }, is_confounded }) => length === 2 || (length > 2 && !is_confounded));

/** Enough digits to tell the cells apart. */
function digitsFor(values) {
  const [least, most] = extent(values) ?? [0, 0];
  return least === most
    ? 3
    : Math.min(12, Math.max(3, 2 + Math.ceil(Math.log10(Math.max(most, -least) / (most - least)))));
}

function cellText({ value, share, failed, cut }, valueText) {
  // 199 of 200 is not all of them, nor is 1 of 300 none.
  const percent = share && Math.min(99, Math.max(1, Math.round(100 * share)));
  const parts = [value !== null && valueText(value), share !== null && share < 1 && `(${percent}%)`];
  const counts = [cut && `${short(cut)} cut short`, failed && `${short(failed)} failed`];
  return [parts.filter(Boolean).join(" "), ...counts].filter(Boolean).join("\n");
}

view({
  id: "heatmap",
  title: "Heatmap",
  shown: study.outputs.length && (planes.length || axesOf(unconfounded).length > 1),
  printed: () => forEachPair(grids.filter((block) => block.is_crossed)),
  build({ choose, output: chooseOutput }) {
    const output = chooseOutput();
    const blocks = chooseBlocks(choose, planes, unconfounded);
    const names = axesOf(blocks);
    const x = choose("Across", axisOptions(names));
    const y = choose("Up", axisOptions(names.filter((name) => name !== x)));
    const statistic = choose("Colour", Object.keys(SHADES));
    const others = names.filter((name) => name !== x && name !== y);
    const [configs, held] = hold(choose, configsWith(output, varying(blocks, x, y)), others);

    const levels = [x, y].map((name) => levelsOf(configs, name));
    const [across, up] = levels.map((all) =>
      all.filter((_, level) => level % Math.ceil(all.length / MOST_LEVELS) === 0),
    );
    const pools = poolsBy(
      configs.filter(({ at }) => across.includes(at[x]) && up.includes(at[y])),
      [x, y],
    );
    const rows = pools.map((pooled) => ({
      x: pooled.at[x],
      y: pooled.at[y],
      value: SHADES[statistic](pooled),
      ...pooled.counts,
    }));
    const withText = across.length * up.length <= MOST_PRINTED && across.length <= MOST_PRINTED_ACROSS;
    const digits = digitsFor(rows.map((row) => row.value));
    const isDate = statistic === "mean" && isDated(output);
    const valueText = (value) => (isDate && dateCell({ tick: Math.round(value) }).date) || short(value, digits);
    if (withText) rows.forEach((row) => (row.text = cellText(row, valueText)));
    const withDots = !withText && rows.some((row) => row.value !== null && isPartial(row));

    const grid = (field, name, domain) => ({
      field,
      type: "ordinal",
      title: axes.get(name).title,
      scale: { domain },
      axis: axes.get(name).options
        ? optionLabels(domain, field === "x" ? width : Infinity)
        : { labelOverlap: "greedy", ...dateLabels(axes.get(name)) },
    });
    const color = { expr: `${has("value")} && luminance(scale('color', datum.value)) < 0.3 ? 'white' : 'black'` };
    const lines = rows.flatMap((row) => row.text?.split("\n") ?? []);
    const mostLines = Math.max(2, ...rows.map((row) => row.text?.split("\n").length ?? 0));
    const cellWidth = 10 + LETTER_PIXELS * Math.max(...lines.map((line) => line.length));
    const width = Math.max(560, cellWidth * across.length);
    const chart = panel(
      width,
      Math.max(300, withText ? (4 + 12 * mostLines) * up.length : 0),
      { x: grid("x", x, across), y: grid("y", y, [...up].reverse()) },
      layer("rect", { color: outputShade(rows, output, statistic) }, { where: has("value") }),
      withText && layer("text", { text: { field: "text" } }, { fontSize: 11, lineBreak: "\n", lineHeight: 12, color }),
      withDots &&
        layer("circle", {}, { where: `${has("value")} && ${PARTIAL}`, size: 8, color }),
    );
    const configsOf = (cell) => pools.find(({ at }) => at[x] === cell.x && at[y] === cell.y).ids;
    const name = figureName("heatmap", output, blocks, x, y);
    return {
      figures: [{ name, rows, configsOf, panels: [{ ...chart, view: { fill: PALE } }] }],
      caption: [
        ...held,
        ...(others.length ? imbalanceWords(blocks) : []),
        rows.filter((row) => row.value !== null).length < across.length * up.length && "A grey cell has no value.",
        levels.some((all) => all.length > MOST_LEVELS) && `An axis shows ${MOST_LEVELS} evenly spaced levels at most.`,
        lines.some((line) => line.includes("%")) && "In brackets is the share of runs with a value.",
        withDots && partialWords("A cell with a dot", rows),
        ...missingWords(eachOnce(configs), output),
      ],
    };
  },
});
