// The statistics of several configs' runs taken together, from each config's `n`, `mean` and `sd`.

/** `sd` is that of all the runs, and `half` is half the 95% interval for their `mean`. */
function pool(configs) {
  const valued = configs.filter((config) => config.n > 0);
  const n = total(valued, (config) => config.n);
  const sound = total(configs, ({ at }) => at.runs - at.failed);
  const failed = total(configs, ({ at }) => at.failed);
  const cut = isNumber(configs[0]?.cut) ? total(configs, (config) => config.cut) : null;
  // A colour scale would stretch the last bits of equal means over its whole range.
  const mean = n ? +(total(valued, (config) => config.n * config.mean) / n).toPrecision(13) : null;
  const within = total(valued, (config) => (config.n - 1) * (config.sd ?? 0) ** 2);
  const between = valued.length > 1 ? total(valued, (config) => config.n * (config.mean - mean) ** 2) : 0;
  return {
    mean,
    sd: n > 1 ? Math.sqrt((within + between) / (n - 1)) : null,
    half: halfWidth(valued, n, mean, within),
    counts: {
      n,
      share: sound ? n / sound : null,
      failed,
      failed_share: failed / (failed + sound),
      ...(cut === null ? {} : { cut, cut_share: sound ? cut / sound : null }),
    },
  };
}

/**
 * Configs that share seeds share their luck, so the interval is Student's over the replicates' means of the pool. A
 * config's `batches` have its `counts` of values and the sum of their `residuals` about its mean, for each replicate
 * or, in a large study, each batch of whole replicates.
 */
function halfWidthBySeed(configs, n, mean) {
  if (!configs.every((config) => config.batches)) return null;
  const filled = [...configs[0].batches.counts.keys()].filter((batch) =>
    configs.some(({ batches }) => batches.counts[batch]),
  );
  if (filled.length < 2) return null;
  const residualOf = (batch) =>
    total(configs, (config) => config.batches.residuals[batch] + config.batches.counts[batch] * (config.mean - mean));
  const squares = total(filled, (batch) => residualOf(batch) ** 2);
  return (student(filled.length - 1) * Math.sqrt((squares * filled.length) / (filled.length - 1))) / n;
}

/**
 * The levels pooled over were chosen and not drawn, so the noise is that within each config, and that of how many of
 * its runs have a value. A config with one value is taken to have the others' `usualSd`.
 */
function independentHalfWidth(configs, n, mean, usualSd) {
  const varianceOf = (config) =>
    (config.sd ?? usualSd) ** 2 + (1 - config.n / config.at.runs) * (config.mean - mean) ** 2;
  const parts = configs.map((config) => (config.n * varianceOf(config)) / n ** 2);
  // Welch and Satterthwaite: one noisy config among quiet ones has only its own degrees of freedom.
  const variance = total(parts, (part) => part);
  const shares = configs.map((config, place) => (parts[place] / variance) ** 2 / Math.max(1, config.n - 1));
  const degrees = Math.floor(1 / total(shares, (share) => share) + 1e-9);
  return variance ? student(Math.min(degrees, n - configs.length)) * Math.sqrt(variance) : 0;
}

function halfWidth(configs, n, mean, within) {
  if (study.common_seeds && configs.length > 1) return halfWidthBySeed(configs, n, mean);
  const degrees = n - configs.length;
  return degrees ? independentHalfWidth(configs, n, mean, Math.sqrt(within / degrees)) : null;
}

const groupedByLevels = (configs, names) => [
  ...groupsOf(configs, ({ at }) => JSON.stringify(names.map((name) => at[name]))).values(),
];

/** Of the configs that have the same levels, as those that two blocks share do, the first. */
const eachOnce = (configs) =>
  groupedByLevels(
    configs,
    study.axes.map((axis) => axis.name),
  ).map(([first]) => first);

/** One pool for each combination of levels of `names`. */
const poolsBy = (configs, names) =>
  groupedByLevels(eachOnce(configs), names).map((members) => ({ at: members[0].at, ...pool(members) }));
