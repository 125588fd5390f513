// For the views of a whole block of configs.

import { forEachOutput, isFirst, LOG, number, PADDED } from "assets/charts.js";
import { cutWords, fitWords } from "assets/configs.js";
import { dateLabels } from "assets/dates.js";
import { pool } from "assets/pooling.js";
import { study } from "assets/study.js";
import { counted, distinct, extent, pairsOf, rowsOf, short, total } from "assets/tables.js";

export const EACH = Symbol("each");
export const NONE = Symbol("none");
const [POOLED, ALL_BLOCKS] = ["pooled", "all blocks"].map(Symbol);
const MOST_PRINTED_PAIRS = 6;
export const LETTER_PIXELS = 6.5;
export const axes = new Map(study.axes.map((axis) => [axis.name, axis]));
export const points = rowsOf(study.configs);
export const grids = study.blocks.filter((block) => block.is_grid);
// A mean along one column of the other grids would credit it with what the columns that vary with it do.
export const unconfounded = grids.filter((block) => !block.is_confounded);
export const samples = study.blocks.filter((block) => block.is_sample);

export const dotNoun = study.posterior?.marginals ? "particle" : study.noun;
export const particleWords = dotNoun === "particle" && "Only the posterior's particles are drawn, without their weights.";

export const axisOptions = (names) => names.map((name) => [name, axes.get(name).title]);
export const axesOf = (blocks) => distinct(blocks.flatMap((block) => block.axes));
export const varying = (blocks, ...names) => blocks.filter((block) => names.some((name) => block.axes.includes(name)));
export const inBlocks = (configs, blocks) => configs.filter(({ at }) => blocks.some((block) => block.id === at.block));
export const figureName = (kind, output, blocks, ...names) =>
  [kind, output, "block", ...blocks.map(({ id }) => id), ...names].join(" ");
export const widthOf = (figures) => (figures > 2 ? 270 : figures > 1 ? 400 : 560);
export const dotSize = (dots) => (dots > 1000 ? 8 : dots > 200 ? 18 : 40);

export const forEachPair = (blocks) =>
  forEachOutput(
    blocks.flatMap((Block) =>
      pairsOf(Block.axes)
        .slice(0, MOST_PRINTED_PAIRS)
        .map(([Across, Up]) => ({ Block, Across, Up })),
    ),
  );

/** By config id. The cells come config after config. */
function batchesOf(output) {
  if (!study.batches) return new Map();
  const { count, counts, residuals } = study.batches.outputs[output];
  const own = (cells, row) => cells.slice(row * count, (row + 1) * count);
  return new Map(
    study.batches.config_ids.map((id, row) => [id, { counts: own(counts, row), residuals: own(residuals, row) }]),
  );
}

/** Each config's levels and counts, `at`, with the `n`, `mean`, `sd`, runs `cut` and `batches` of one output. */
export function configsWith(output, blocks) {
  const { n, mean, sd } = study.moments[output];
  const [cut, batches] = [study.cut[output], batchesOf(output)];
  return inBlocks(
    points.map((at, row) => ({
      at,
      n: n[row],
      mean: mean[row],
      sd: sd[row],
      cut: cut?.[row],
      batches: batches.get(at.config_id),
    })),
    blocks,
  );
}

export function levelsOf(configs, name) {
  const found = distinct(configs.map(({ at }) => at[name]));
  return axes.get(name).options?.filter((option) => found.includes(option)) ?? found.sort((a, b) => a - b);
}

/** A number that is left out can be told from its neighbours, but an option cannot. So crowded ones are slanted. */
export function optionLabels(options, width) {
  const needed = LETTER_PIXELS * options.length * Math.max(...options.map((option) => option.length));
  return { labelOverlap: false, labelLimit: 200, labelAngle: needed > width ? -40 : 0 };
}

export function axisChannel(field, name, width = Infinity) {
  const { title, options, is_log } = axes.get(name);
  if (!options) {
    const channel = is_log ? number(field, `${title}, log scale`, LOG) : number(field, title, PADDED);
    return { ...channel, axis: dateLabels(axes.get(name)) };
  }
  return {
    field,
    type: "nominal",
    title,
    scale: { domain: options, padding: 0.5 },
    axis: optionLabels(options, width),
  };
}

export function chooseBlocks(choose, offered, joinable = []) {
  const options = offered.map((block) => [block, block.title]);
  if (joinable.length > 1) options.push([ALL_BLOCKS, "All that vary the axis, pooled"]);
  const block = choose("Block", options);
  return block === ALL_BLOCKS ? joinable : [block];
}

/** Adds a menu for each axis in `names`. Returns the configs at the held levels, and sentences for the caption. */
export function hold(choose, configs, names) {
  const words = [];
  for (const name of names) {
    const { title } = axes.get(name);
    const level = choose(`Hold ${title}`, [[POOLED, "pooled"], ...levelsOf(configs, name)]);
    if (level !== POOLED) configs = configs.filter(({ at }) => at[name] === level);
    words.push(level === POOLED ? `The levels of ${title} are pooled.` : `${title} is held at ${level}.`);
  }
  return [configs, words];
}

/** What makes the points of a pooled figure differ in more than the axes drawn. */
export function imbalanceWords(blocks) {
  const several = axesOf(blocks).length > 1;
  return [
    several &&
      blocks.some((block) => block.design === "zip" || block.is_confounded) &&
      "The axes are not fully crossed, so points differ in the other axes too.",
    several && !study.complete && "In an unfinished study, the points may pool different levels.",
    blocks.length > 1 && "Several blocks are pooled, though they may differ in other settings.",
  ];
}

export function missingWords(configs, output) {
  const { n, share, failed, cut } = pool(configs).counts;
  const sound = total(configs, ({ at }) => at.runs - at.failed);
  const verb = isFirst(output) ? "reached it" : "have a value";
  const valued = `${short(n)} of ${counted(sound, failed ? "other run" : "run")} ${verb}`;
  return [
    failed > 0 && `${short(failed)} of ${counted(failed + sound, "run")} failed, and are left out.`,
    sound > 0 &&
      (isFirst(output) || share < 1) &&
      `${valued}${n && share < 1 ? ", and the means cover only those" : ""}.`,
    cutWords(cut, sound),
    fitWords(output),
  ];
}

/** Whether a pool's value rests on less than all of all its runs. `PARTIAL` asks that of a figure's row. */
export const isPartial = (counts) => counts.share < 1 || counts.failed > 0 || counts.cut > 0;
export const PARTIAL = "(datum.share < 1 || datum.failed > 0 || datum.cut > 0)";
export const partialWords = (marks, rows) =>
  `${marks} has runs that ${rows.some((row) => row.cut) ? "were cut short, " : ""}failed or lack a value.`;

/** Side by side on scales of their own, a trifling effect would look as large as a real one. */
export function scaleForAll(rows) {
  const domain = extent(rows.flatMap((row) => [row.value, row.low, row.high]));
  return domain ? { ...PADDED, domain } : PADDED;
}

export const WHISKERS = { "95% CI": (pooled) => pooled.half, SD: (pooled) => pooled.sd, none: () => null };

export const SHADES = {
  mean: (pooled) => pooled.mean,
  SD: (pooled) => pooled.sd,
  "SD / |mean|": (pooled) => (pooled.sd !== null && pooled.mean ? pooled.sd / Math.abs(pooled.mean) : null),
  "share with a value": (pooled) => pooled.counts.share,
  "share failed": (pooled) => pooled.counts.failed_share,
  ...(Object.keys(study.cut).length ? { "share cut short": (pooled) => pooled.counts.cut_share ?? 0 } : {}),
};
