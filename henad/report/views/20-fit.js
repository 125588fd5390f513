import { changeMarks } from "assets/changes.js";
import { byGroup, has, INK, layer, LEGEND_BELOW, number, panel, span, TICK, view } from "assets/charts.js";
import { labels, quantityOf } from "assets/configs.js";
import { study } from "assets/study.js";
import { rowsOf, short } from "assets/tables.js";

const LONGEST_QUANTITY = 28; // that shares a line with the band's words

const targetOf = (fit) => (fit.output === fit.target ? fit.output : `${fit.output} ${fit.target}`);

function captionOf(fit, curves) {
  if (!fit.distances.length) return [`No ${study.noun} has a distance in every run, so there is no fit to draw.`];
  if (!curves.length)
    return ["The study kept no series, so only the observations are drawn. Set series_every above 0 to see the fits."];
  return [
    `The ${study.noun}s with the lowest ${fit.output}.`,
    study.replicates > 1 &&
      (fit.aggregate === "mean_curve"
        ? "A distance is that of the line, the replicates' mean curve."
        : `A distance is the ${fit.aggregate} of the runs' distances, and not that of the line, so it punishes noise.`),
    fit.most_runs && `Each is drawn from ${fit.most_runs} of its runs at most.`,
    fit.is_share && "An observation is drawn as its share of the trials.",
    fit.is_likelihood && study.replicates > 1 && "The bands show how runs differ, without the observations' own noise.",
    study.stopped &&
      `A run that met the stop condition ${fit.is_incidence ? "counts nothing more" : "stays at its last sample"}.`,
    fit.interpolated &&
      "The series lack some observed ticks, where the lines are interpolated; the distances are exact.",
  ];
}

view({
  id: "fit",
  title: "Fit to the observations",
  shown: study.fits.length && !study.posterior,
  printed: () => study.fits.map((Fit) => ({ Fit })),
  build({ choose }) {
    const opening = study.fits.find((fit) => fit.output === study.opening.outputs[0]);
    const fit = choose(
      "Fit",
      study.fits.map((option) => [option, targetOf(option)]),
      opening,
    );
    const groups = new Map(
      fit.distances.map(([id, distance]) => [id, `${labels.get(id)} (distance ${short(distance, 4)})`]),
    );
    const curves = rowsOf(fit.curves).map((row) => ({ ...row, group: groups.get(row.config_id) }));
    const band = study.replicates > 1 && curves.length ? ` (${fit.centre}, 10–90% of runs)` : "";
    const quantity = quantityOf(fit);
    const joined = (quantity + band).replace(/\) \((?=[^(]*$)/, "; "); // a unit shares the brackets
    const title = band && quantity.length > LONGEST_QUANTITY ? [quantity, band.trim()] : joined;
    const color = byGroup([...groups.values()], curves.length ? LEGEND_BELOW : null);
    const shape = { datum: "Observed", legend: { orient: "top" } };
    const rows = [...rowsOf(fit.observed), ...curves];
    const x = { ...TICK, scale: { ...TICK.scale, padding: 6 } };
    const changes = changeMarks([...groups.keys()], rows, 680, x, color, (id) => groups.get(id));
    const chart = panel(
      680,
      300,
      { x },
      ...changes.rules,
      layer("area", { ...span("y", title), color }, { where: has("group"), opacity: 0.14, tooltip: null }),
      layer("line", { y: number("value", title), color }, { where: has("group"), strokeWidth: 1.6 }),
      layer(
        "point",
        { y: number("observed", title), shape },
        { where: has("observed"), color: INK, filled: true, opacity: 1, size: 26 },
      ),
    );
    return {
      figures: [{ name: `fit ${targetOf(fit)}`, rows, panels: [...changes.strip, chart] }],
      caption: [...captionOf(fit, curves), ...changes.caption],
    };
  },
});
