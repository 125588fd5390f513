// The statistics of several configs' runs taken together, from each config's `n`, `mean` and `sd`.

import { student } from "assets/charts.js";
import { study } from "assets/study.js";
import { groupsOf, isNumber, total } from "assets/tables.js";

/** Of each run. Under a precision the noisy configs have more runs, which must not pull a pool towards them. */
const weightOf = (config) => (study.has_precision ? 1 / config.at.runs : 1);
const weighted = (configs, amountOf) => total(configs, (config) => weightOf(config) * amountOf(config));

/** `sd` is that of all the runs, and `half` is half the 95% interval for their `mean`. */
export function pool(configs) {
  const valued = configs.filter((config) => config.n > 0);
  const n = total(valued, (config) => config.n);
  const failed = total(configs, ({ at }) => at.failed);
  const cut = isNumber(configs[0]?.cut) ? total(configs, (config) => config.cut) : null;
  const weight = weighted(valued, (config) => config.n);
  const allRuns = weighted(configs, ({ at }) => at.runs);
  const soundRuns = weighted(configs, ({ at }) => at.runs - at.failed);
  // A colour scale would stretch the last bits of equal means over its whole range.
  const mean = n ? +(weighted(valued, (config) => config.n * config.mean) / weight).toPrecision(13) : null;
  const within = weighted(valued, (config) => (config.n - 1) * (config.sd ?? 0) ** 2);
  const between = valued.length > 1 ? weighted(valued, (config) => config.n * (config.mean - mean) ** 2) : 0;
  return {
    mean,
    sd: n > 1 ? Math.sqrt(((within + between) * (n / weight)) / (n - 1)) : null,
    half: halfWidth(valued, n, mean, within * (n / weight)),
    counts: {
      n,
      share: soundRuns ? weight / soundRuns : null,
      failed,
      failed_share: weighted(configs, ({ at }) => at.failed) / allRuns,
      ...(cut === null ? {} : { cut, cut_share: soundRuns ? weighted(configs, (config) => config.cut) / soundRuns : null }),
    },
  };
}

/**
 * Configs that share seeds share their luck, so the interval is Student's over the replicates' means of the pool. A
 * config's `batches` have its `counts` of values and the sum of their `residuals` about its mean, for each replicate
 * or, in a large study, each batch of whole replicates.
 */
function halfWidthBySeed(configs, mean) {
  if (!configs.every((config) => config.batches)) return null;
  const filled = [...configs[0].batches.counts.keys()].filter((batch) =>
    configs.some(({ batches }) => batches.counts[batch]),
  );
  if (filled.length < 2) return null;
  // That a config has no runs in the later batches is by design, and no noise.
  const plannedIn = ({ at, batches, n }, batch) =>
    study.has_precision ? (Math.ceil((at.runs - batch) / batches.counts.length) * n) / at.runs : 0;
  const residualOf = (batch) =>
    weighted(configs, (config) => {
      const { residuals, counts } = config.batches;
      return residuals[batch] + (counts[batch] - plannedIn(config, batch)) * (config.mean - mean);
    });
  const weight = weighted(configs, (config) => config.n);
  const squares = total(filled, (batch) => residualOf(batch) ** 2);
  return (student(filled.length - 1) * Math.sqrt((squares * filled.length) / (filled.length - 1))) / weight;
}

/**
 * The levels pooled over were chosen and not drawn, so the noise is that within each config, and that of how many of
 * its runs have a value. A config with one value is taken to have the others' `usualSd`.
 */
function independentHalfWidth(configs, n, mean, usualSd) {
  const varianceOf = (config) =>
    (config.sd ?? usualSd) ** 2 + (1 - config.n / config.at.runs) * (config.mean - mean) ** 2;
  const weight = weighted(configs, (config) => config.n);
  const parts = configs.map((config) => (config.n * varianceOf(config) * weightOf(config) ** 2) / weight ** 2);
  // Welch and Satterthwaite: one noisy config among quiet ones has only its own degrees of freedom.
  const variance = total(parts, (part) => part);
  const shares = configs.map((config, place) => (parts[place] / variance) ** 2 / Math.max(1, config.n - 1));
  const degrees = Math.floor(1 / total(shares, (share) => share) + 1e-9);
  return variance ? student(Math.min(degrees, n - configs.length)) * Math.sqrt(variance) : 0;
}

function halfWidth(configs, n, mean, within) {
  if (study.common_seeds && configs.length > 1) return halfWidthBySeed(configs, mean);
  const degrees = n - configs.length;
  return degrees ? independentHalfWidth(configs, n, mean, Math.sqrt(within / degrees)) : null;
}

export const groupedByLevels = (configs, names) => [
  ...groupsOf(configs, ({ at }) => JSON.stringify(names.map((name) => at[name]))).values(),
];

/** Of the configs that have the same levels, as those that two blocks share do, the first. */
export const eachOnce = (configs) =>
  groupedByLevels(
    configs,
    study.axes.map((axis) => axis.name),
  ).map(([first]) => first);

/** One pool for each combination of levels of `names`. */
export const poolsBy = (configs, names) =>
  groupedByLevels(eachOnce(configs), names).map((members) => ({
    at: members[0].at,
    ids: members.map(({ at }) => at.config_id),
    ...pool(members),
  }));
