// The views of a whole block: response, heatmap, scatter and map.

const POOLED = Symbol("pooled"), EACH = Symbol("each"), NONE = Symbol("none"), ALL_BLOCKS = Symbol("all blocks");
const MOST_LEVELS = 64, MOST_PRINTED = 100;
const axes = new Map(study.axes.map((axis) => [axis.name, axis]));
const axisOptions = (names) => names.map((name) => [name, axes.get(name).title]);
const points = rowsOf(study.configs);

function configsWith(output, blocks) {
  const { n, mean, sd } = study.moments[output];
  const ids = new Set(blocks.map((block) => block.id));
  return points.map((at, row) => ({ at, n: n[row], mean: mean[row], sd: sd[row] })).filter(({ at }) => ids.has(at.block));
}

function levelsOf(configs, name) {
  const found = distinct(configs.map(({ at }) => at[name]));
  return axes.get(name).options?.filter((option) => found.includes(option)) ?? found.sort((a, b) => a - b);
}

function axisBlanks(channel, name) {
  const { title, options } = axes.get(name);
  const blanks = { "": title, _type: options ? "nominal" : "quantitative", _levels: options, _scale: options ? { padding: 0.5 } : { zero: false, nice: false, padding: 14 } };
  return Object.fromEntries(Object.entries(blanks).map(([suffix, value]) => [channel + suffix, value]));
}

/** The runs of several configs taken together, as `pool` in analysis/statistics.py has it. */
function pool(configs) {
  const valued = configs.filter((config) => config.n > 0);
  const n = total(valued, (config) => config.n);
  const sound = total(configs, ({ at }) => at.runs - at.failed);
  const mean = n ? total(valued, (config) => config.n * config.mean) / n : null;
  const within = total(valued, (config) => (config.n - 1) * (config.sd ?? 0) ** 2);
  const between = total(valued, (config) => config.n * (config.mean - mean) ** 2);
  const failed = total(configs, ({ at }) => at.failed);
  const seeds = study.common_seeds ? n / valued.length : n;
  const degrees = study.common_seeds ? Math.ceil(seeds) - 1 : n - valued.length;
  return {
    mean,
    sd: n > 1 ? Math.sqrt((within + between) / (n - 1)) : null,
    half: n > valued.length ? student(degrees) * Math.sqrt(within / (n - valued.length) / seeds) : null,
    counts: { n, share: sound ? n / sound : null, failed, failed_share: failed / (failed + sound) },
  };
}

/** One pool for each combination of levels of `names`. A config that two blocks share counts once. */
function poolsBy(configs, names) {
  const key = (columns) => ({ at }) => JSON.stringify(columns.map((name) => at[name]));
  const once = [...groupsOf(configs, key([...axes.keys()])).values()].map(([first]) => first);
  return [...groupsOf(once, key(names)).values()].map((members) => ({ at: members[0].at, ...pool(members) }));
}

function chooseBlocks(choose, offered, joinable) {
  const options = offered.map((block) => [block, block.title]);
  if (joinable.length > 1) options.push([ALL_BLOCKS, "All that vary the axis, pooled"]);
  const block = choose("Block", options);
  return block === ALL_BLOCKS ? joinable : [block];
}

/** Adds a control for each axis in `names`, and returns the configs at the held levels with words for the caption. */
function hold(choose, configs, names) {
  const words = [];
  for (const name of names) {
    const { title } = axes.get(name);
    const level = choose(`Hold ${title}`, [[POOLED, "pooled"], ...levelsOf(configs, name)]);
    if (level !== POOLED) {
      configs = configs.filter(({ at }) => at[name] === level);
      words.push(`${title} is held at ${level}.`);
    }
  }
  return [configs, words.join(" ")];
}

function missingWords(configs, output) {
  const { n, share, failed } = pool(configs).counts;
  const sound = total(configs, ({ at }) => at.runs - at.failed);
  const valued = `${short(n)} of ${short(sound)} runs ${isFirst(output) ? "reached it" : "have a value"}`;
  return [
    failed > 0 && `${short(failed)} of ${short(failed + sound)} runs failed, and are left out.`,
    (isFirst(output) || (sound > 0 && share < 1)) && `${valued}${share < 1 ? ", and the means cover only those" : ""}.`,
  ];
}

const grids = study.blocks.filter((block) => block.is_grid);
const samples = study.blocks.filter((block) => block.is_sample);
const varying = (blocks, ...names) => blocks.filter((block) => names.some((name) => block.axes.includes(name)));
const axesOf = (blocks) => distinct(blocks.flatMap((block) => block.axes));
const widthOf = (count) => (count > 2 ? 270 : count > 1 ? 400 : 620);
const inBlocks = (configs, blocks) => configs.filter(({ at }) => blocks.some((block) => block.id === at.block));

/** Side by side on scales of their own, a trifling effect would look as large as a real one. */
function onOneScale(figures) {
  const values = figures.flatMap(({ rows }) => rows.flatMap((row) => [row.value, row.low, row.high])).filter((value) => value !== null);
  if (!values.length) return figures;
  const domain = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  return figures.map((figure) => ({ ...figure, blanks: { ...figure.blanks, value_scale: { domain, zero: false, nice: false, padding: 12 } } }));
}

const WHISKERS = { "95% CI": (pooled) => pooled.half, SD: (pooled) => pooled.sd, none: () => null };

view("response", (choose, chooseOutput) => {
  const output = chooseOutput();
  const blocks = chooseBlocks(choose, grids, grids);
  const names = axesOf(blocks);
  const x = names.length > 1 ? choose("Axis", [[EACH, "each"], ...axisOptions(names)]) : names[0];
  const all = configsWith(output, x === EACH ? blocks : varying(blocks, x));
  const crossed = blocks.some((block) => block.is_crossed);
  const others = crossed ? names.filter((name) => name !== x) : [];
  const few = others.filter((name) => levelsOf(all, name).length <= MOST_CONFIGS);
  const by = choose("A line for each", [[NONE, "none"], ...axisOptions(few)]);
  const whiskers = choose("Whiskers", Object.keys(WHISKERS));
  const [configs, held] = hold(choose, all, x === EACH ? [] : others.filter((name) => name !== by));
  const drawn = x === EACH ? names.filter((name) => name !== by) : [x];

  const figures = drawn.map((name) => {
    const pools = poolsBy(inBlocks(configs, varying(blocks, name)), by === NONE ? [name] : [name, by]);
    const rows = pools.map((pooled) => ({
      x: pooled.at[name],
      group: by === NONE ? "all" : `${pooled.at[by]}`,
      ...around(pooled.mean, WHISKERS[whiskers](pooled)),
      ...pooled.counts,
    }));
    const blanks = {
      ...axisBlanks("x", name),
      y: `${output} (${whiskers === "none" ? "mean" : `mean, ${whiskers}`})`,
      share: isFirst(output) ? "Reached it" : "With a value",
      groups: by === NONE ? ["all"] : levelsOf(configs, by).map(String),
      legend: by === NONE ? null : { title: axes.get(by).title, orient: "top", columns: 5 },
      width: widthOf(drawn.length),
    };
    const partly = rows.some((row) => row.share !== null && row.share < 1);
    const panels = ["response", partly && "share", rows.some((row) => row.failed) && "failed"].filter(Boolean);
    return { name: `response-${name}`, panels, blanks, rows };
  });
  return {
    figures: onOneScale(figures),
    caption: [
      held,
      names.length > 1 && !crossed && "The axes of this block change together, so no plot shows the effect of one alone.",
      names.length > 1 && crossed && "Axes that are not held are pooled. The SD is that of all the pooled runs; the interval is for the noise of the replicates alone.",
      names.length > 1 && crossed && !study.complete && "In an unfinished study, the points may pool different levels.",
      blocks.length > 1 && "Several blocks are pooled, though they may differ in other settings.",
      ...missingWords(configs, output),
    ],
  };
});

const SHADES = {
  mean: (pooled) => pooled.mean,
  SD: (pooled) => pooled.sd,
  "SD / |mean|": (pooled) => (pooled.sd !== null && pooled.mean ? pooled.sd / Math.abs(pooled.mean) : null),
  "share with a value": (pooled) => pooled.counts.share,
  "share failed": (pooled) => pooled.counts.failed_share,
};

function cellText(value, { share, failed }) {
  const parts = [value !== null && short(value), share !== null && share < 1 && `(${Math.round(100 * share)}%)`];
  return [parts.filter(Boolean).join(" "), failed && `${short(failed)} failed`].filter(Boolean).join("\n");
}

view("heatmap", (choose, chooseOutput) => {
  const output = chooseOutput();
  const blocks = chooseBlocks(choose, grids.filter((block) => block.axes.length > 1), grids);
  const names = axesOf(blocks);
  const x = choose("Across", axisOptions(names));
  const y = choose("Up", axisOptions(names.filter((name) => name !== x)));
  const shade = choose("Colour", Object.keys(SHADES));
  const others = names.filter((name) => name !== x && name !== y);
  const [configs, held] = hold(choose, configsWith(output, varying(blocks, x, y)), others);

  const strides = [x, y].map((name) => Math.ceil(levelsOf(configs, name).length / MOST_LEVELS));
  const [across, up] = [x, y].map((name, axis) => levelsOf(configs, name).filter((_, level) => level % strides[axis] === 0));
  const pools = poolsBy(configs.filter(({ at }) => across.includes(at[x]) && up.includes(at[y])), [x, y]);
  const rows = pools.map((pooled) => {
    const value = SHADES[shade](pooled);
    const text = across.length * up.length <= MOST_PRINTED ? cellText(value, pooled.counts) : null;
    return { x: `${pooled.at[x]}`, y: `${pooled.at[y]}`, value, text, ...pooled.counts };
  });
  const blanks = {
    x: axes.get(x).title,
    y: axes.get(y).title,
    x_levels: across.map(String),
    y_levels: up.map(String).reverse(),
    color: `${output} (${shade})`,
  };
  return {
    figures: [{ name: "heatmap", panels: ["heatmap"], blanks, rows }],
    caption: [
      held,
      others.length && "Axes that are not held are pooled.",
      "A grey cell has no value.",
      strides.some((stride) => stride > 1) && `An axis shows ${MOST_LEVELS} evenly spaced levels at most.`,
      rows.some((row) => row.text?.includes("%")) && "In brackets is the share of runs with a value.",
      ...missingWords(configs, output),
    ],
  };
});

const dotSize = (count) => (count > 1000 ? 8 : count > 200 ? 18 : 40);

view("scatter", (choose, chooseOutput) => {
  const output = chooseOutput();
  const [block] = chooseBlocks(choose, samples, []);
  const x = block.axes.length > 1 ? choose("Axis", [[EACH, "each"], ...axisOptions(block.axes)]) : block.axes[0];
  const by = choose("Colour", [[NONE, "none"], ...axisOptions(block.axes.filter((name) => name !== x))]);
  const configs = configsWith(output, [block]);
  const whiskers = choose("Whiskers", Object.keys(WHISKERS), configs.length > 200 ? "none" : "95% CI");
  const drawn = x === EACH ? block.axes.filter((name) => name !== by) : [x];
  const pools = configs.map((config) => ({ at: config.at, ...pool([config]) }));
  const figures = drawn.map((name) => {
    const rows = pools.map((pooled) => ({
      config_id: pooled.at.config_id,
      x: pooled.at[name],
      group: by === NONE ? "all" : pooled.at[by],
      ...around(pooled.mean, WHISKERS[whiskers](pooled)),
      ...pooled.counts,
    }));
    const blanks = {
      ...axisBlanks("x", name),
      y: `${output} (${whiskers === "none" ? "mean" : `mean, ${whiskers}`})`,
      color_type: by === NONE || axes.get(by).options ? "nominal" : "quantitative",
      legend: by === NONE ? null : { title: axes.get(by).title, orient: "top" },
      size: dotSize(rows.length),
      width: widthOf(drawn.length),
    };
    return { name: `scatter-${name}`, panels: ["scatter"], blanks, rows };
  });
  return {
    figures: onOneScale(figures),
    caption: [
      "A dot is one config.",
      pools.some(({ counts }) => counts.share !== 1 || counts.failed) && "A hollow dot has runs that failed or lack a value, and a cross at the bottom has none.",
      ...missingWords(configs, output),
    ],
  };
});

view("map", (choose, chooseOutput) => {
  const output = chooseOutput();
  const [block] = chooseBlocks(choose, samples.filter((other) => other.axes.length > 1), []);
  const x = choose("Across", axisOptions(block.axes));
  const y = choose("Up", axisOptions(block.axes.filter((name) => name !== x)));
  const shade = choose("Colour", Object.keys(SHADES));
  const configs = configsWith(output, [block]);
  const rows = configs.map((config) => {
    const pooled = pool([config]);
    return { config_id: config.at.config_id, x: config.at[x], y: config.at[y], value: SHADES[shade](pooled), ...pooled.counts };
  });
  const blanks = { ...axisBlanks("x", x), ...axisBlanks("y", y), color: `${output} (${shade})`, size: 2.5 * dotSize(rows.length) };
  return {
    figures: [{ name: "map", panels: ["map"], blanks, rows }],
    caption: ["A dot is one config.", rows.some((row) => row.value === null) && "A cross has no value.", ...missingWords(configs, output)],
  };
});
