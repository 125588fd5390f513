import {
  axes, axesOf, axisChannel, axisOptions, chooseBlocks, configsWith, EACH, figureName, hold, imbalanceWords, inBlocks,
  levelsOf, missingWords, NONE, scaleForAll, unconfounded, varying, WHISKERS, widthOf,
} from "assets/blocks.js";
import {
  around, byGroup, forEachOutput, isFirst, layer, LEGEND_ABOVE, LOG, meanChannel, number, panel, span, view,
} from "assets/charts.js";
import { MOST_CONFIGS } from "assets/configs.js";
import { eachOnce, poolsBy } from "assets/pooling.js";
import { study } from "assets/study.js";
import { extent, isNumber } from "assets/tables.js";

const [MOST_LABELLED_LEVELS, MOST_LARGE_DOTS] = [6, 40];

function pooledWhiskerWords(whiskers, output) {
  if (whiskers === "SD") return ["The SD is that of all the pooled runs."];
  const batches = study.batches?.outputs[output].count;
  const units = batches < study.replicates ? `${batches} batches of replicates` : "the replicates";
  return [
    "The interval is for the noise of the replicates alone.",
    batches && `The pooled configs share seeds, so it is taken over the means of ${units}.`,
  ];
}

/** The least step between sorted numbers, as a share of their range. */
const leastStep = (values) =>
  extent(values.slice(1).map((value, place) => value - values[place]))?.[0] / (values.at(-1) - values[0]);

/** Levels such as 0.001, 0.01, 0.1 and 1 would crowd at one end of a linear axis. */
function levelChannel(name, levels, width) {
  const channel = axisChannel("x", name, width);
  if (channel.type === "nominal") return channel;
  const isGeometric = levels[0] > 0 && leastStep(levels) < Math.min(0.1, leastStep(levels.map(Math.log)) / 3);
  const axis = { ...channel.axis, ...(levels.length <= MOST_LABELLED_LEVELS ? { values: levels } : {}) };
  return { ...(isGeometric ? number("x", `${axes.get(name).title}, log scale`, LOG) : channel), axis };
}

function sharePanel(width, shared, field, title) {
  const y = { ...number(field, title, { domain: [0, 1] }), axis: { format: "%", values: [0, 0.5, 1] } };
  return panel(
    width,
    70,
    { ...shared, y },
    layer("line", {}, { strokeWidth: 1.2 }),
    layer("circle", {}, { size: 24, opacity: 1 }),
  );
}

function panelsOf({ name, rows, levels }, { output, whiskers, scale, color, width }) {
  const shared = { x: levelChannel(name, levels, width), color };
  const y = meanChannel(output, whiskers, rows, scale);
  const means = panel(
    width,
    240,
    shared,
    layer("rule", span("y", y.title, scale), { strokeWidth: 1.2 }),
    layer("line", { y }, { strokeWidth: 1.5, opacity: 0.85 }),
    layer("circle", { y }, { size: levels.length > MOST_LARGE_DOTS ? 12 : 42, opacity: 1 }),
  );
  const valued = sharePanel(width, shared, "share", isFirst(output) ? "Reached it" : "With a value");
  const failed = sharePanel(width, shared, "failed_share", "Failed");
  const lacksValues = rows.some((row) => row.share !== null && row.share < 1);
  const cut = rows.some((row) => row.cut) && sharePanel(width, shared, "cut_share", "Cut short");
  return [means, lacksValues && valued, cut, rows.some((row) => row.failed) && failed].filter(Boolean);
}

view({
  id: "response",
  title: "Response",
  shown: study.outputs.length && unconfounded.length,
  printed: () => forEachOutput(unconfounded.map((Block) => ({ Block }))),
  build({ choose, output: chooseOutput }) {
    const output = chooseOutput();
    const blocks = chooseBlocks(choose, unconfounded, unconfounded);
    const names = axesOf(blocks);
    const x = names.length > 1 ? choose("Axis", [[EACH, "each"], ...axisOptions(names)]) : names[0];
    const all = configsWith(output, x === EACH ? blocks : varying(blocks, x));
    const isZipped = blocks.every((block) => block.design === "zip");
    const others = names.filter((name) => name !== x && (!isZipped || name === study.scenarios?.axis));
    const few = others.filter((name) => levelsOf(all, name).length <= MOST_CONFIGS);
    const by = choose("A line for each", [[NONE, "none"], ...axisOptions(few)], study.scenarios?.axis);
    const whiskers = choose("Whiskers", Object.keys(WHISKERS));
    const [configs, held] = hold(choose, all, x === EACH ? [] : others.filter((name) => name !== by));
    const drawn = x === EACH ? names.filter((name) => name !== by) : [x];

    const plots = drawn.map((name) => {
      const own = inBlocks(configs, varying(blocks, name));
      const pools = poolsBy(own, by === NONE ? [name] : [name, by]);
      const rows = pools.map((pooled) => ({
        x: pooled.at[name],
        group: by === NONE ? "all" : pooled.at[by],
        ...around(pooled.mean, WHISKERS[whiskers](pooled)),
        ...pooled.counts,
      }));
      const configsOf = ({ x, group }, markType) =>
        markType === "line" ? [] : pools[rows.findIndex((row) => row.x === x && row.group === group)].ids;
      return { name, rows, configsOf, levels: levelsOf(own, name), isPooled: rows.length < eachOnce(own).length };
    });
    const scale = scaleForAll(plots.flatMap((plot) => plot.rows));
    const color =
      by === NONE ? byGroup(["all"]) : byGroup(levelsOf(configs, by), { ...LEGEND_ABOVE, title: axes.get(by).title });
    const look = { output, whiskers, scale, color, width: widthOf(drawn.length) };
    const pooled = plots.filter((plot) => plot.isPooled).flatMap((plot) => plot.rows);
    return {
      figures: plots.map((plot) => ({
        name: figureName("response", output, blocks, plot.name),
        rows: plot.rows,
        configsOf: plot.configsOf,
        panels: panelsOf(plot, look),
      })),
      caption: [
        ...held,
        pooled.length && x === EACH && "A point pools the levels of the other axes.",
        ...(pooled.some((row) => isNumber(row.low)) ? pooledWhiskerWords(whiskers, output) : []),
        ...imbalanceWords(blocks),
        ...missingWords(eachOnce(configs), output),
      ],
    };
  },
});
