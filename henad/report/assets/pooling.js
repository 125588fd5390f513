// The statistics of several configs' runs taken together, from each config's `n`, `mean` and `sd`.

/** `sd` is that of all the runs, and `half` is half the 95% interval for their `mean`. */
function pool(configs) {
  const valued = configs.filter((config) => config.n > 0);
  const n = total(valued, (config) => config.n);
  const sound = total(configs, ({ at }) => at.runs - at.failed);
  const failed = total(configs, ({ at }) => at.failed);
  // A colour scale would stretch the last bits of equal means over its whole range.
  const mean = n ? +(total(valued, (config) => config.n * config.mean) / n).toPrecision(13) : null;
  const within = total(valued, (config) => (config.n - 1) * (config.sd ?? 0) ** 2);
  const between = valued.length > 1 ? total(valued, (config) => config.n * (config.mean - mean) ** 2) : 0;
  return {
    mean,
    sd: n > 1 ? Math.sqrt((within + between) / (n - 1)) : null,
    half: n > valued.length ? halfWidth(valued, n, Math.sqrt(within / (n - valued.length))) : null,
    counts: { n, share: sound ? n / sound : null, failed, failed_share: failed / (failed + sound) },
  };
}

/**
 * Only the noise within a config counts, since the levels pooled over were chosen and not drawn. A config with one
 * value is taken to have the others' `usualSd`.
 */
function halfWidth(configs, n, usualSd) {
  const errors = configs.map((config) => ((config.sd ?? usualSd) * Math.sqrt(config.n)) / n);
  // Errors that come from the same seeds may all point one way, and no correlation can add up to more.
  if (study.common_seeds) return student(Math.ceil(n / configs.length) - 1) * total(errors, (error) => error);
  // Welch and Satterthwaite: one noisy config among quiet ones has only its own degrees of freedom.
  const variance = total(errors, (error) => error ** 2);
  const shares = configs.map((config, place) => (errors[place] ** 2 / variance) ** 2 / Math.max(1, config.n - 1));
  const degrees = Math.floor(1 / total(shares, (share) => share) + 1e-9);
  return variance ? student(Math.min(degrees, n - configs.length)) * Math.sqrt(variance) : 0;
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
