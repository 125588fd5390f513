import { INK, layer, LEGEND_ABOVE, number, PALETTE, panel, span, TICK, titleFor, view } from "assets/charts.js";
import { quantityOf } from "assets/configs.js";
import { study } from "assets/study.js";
import { counted, isNumber, rowsOf, short } from "assets/tables.js";

const { predictive, distance } = study.posterior ?? {};
const fits = study.fits.filter((fit) => fit.output === fit.target);
const [OBSERVED, MEDIAN, HALF, MOST] = ["Observed", "Median", "50% of runs", "90% of runs"];

view({
  id: "predictive",
  title: "Fit to the observations",
  shown: predictive && fits.length,
  printed: () => fits.map((Fit) => ({ Fit })),
  build({ choose }) {
    const options = fits.map((fit) => [fit, titleFor(fit.output)]);
    const fit = choose("Fit", options, fits.find(({ output }) => output === distance));
    const [rows, title] = [rowsOf(predictive[fit.output]), quantityOf(fit)];
    const scale = { domain: [OBSERVED, MEDIAN, HALF, MOST], range: [INK, PALETTE[0], "#8fc1dd", "#d3e7f2"] };
    const color = (datum) => ({ color: { datum, type: "nominal", scale, legend: LEGEND_ABOVE } });
    const isCurve = rows.length > 1;
    const [band, style] = isCurve ? ["area", { tooltip: null }] : ["rule", { tooltip: null, strokeWidth: 24 }];
    const [line, stroke] = isCurve
      ? ["line", { strokeWidth: 1.8 }]
      : ["tick", { orient: "horizontal", size: 24, thickness: 1.8, opacity: 1 }];
    const chart = panel(
      isCurve ? 680 : 300,
      300,
      { x: { ...TICK, scale: { ...TICK.scale, padding: 6 } } },
      layer(band, { ...span("y", title), ...color(MOST) }, style),
      layer(band, { ...span("y", title, {}, ["q25", "q75"]), ...color(HALF) }, style),
      layer(line, { y: number("value", title), ...color(MEDIAN) }, stroke),
      layer("circle", { y: number("observed", title), ...color(OBSERVED) }, { opacity: 1, size: 30 }),
    );
    const inside = rows.filter((row) => isNumber(row.low) && row.low <= row.observed && row.observed <= row.high);
    return {
      figures: [{ name: `predictive ${fit.output}`, rows, panels: [chart] }],
      caption: [
        `The particles' own runs at the observed ticks, by weight${fit.is_likelihood ? ", with observation noise" : ""}.`,
        fit.is_share && "A count is drawn as its share of the trials.",
        `${short(inside.length)} of ${counted(rows.length, "observation")} lie in the 90% band.`,
        "These runs were accepted for being close to the data, so new runs of a noisy model spread wider.",
      ],
    };
  },
});
