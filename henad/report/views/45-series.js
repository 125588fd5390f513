import { changeMarks } from "assets/changes.js";
import { has, lacks, layer, LEGEND_BELOW, number, panel, span, TICK, view, withUnit } from "assets/charts.js";
import { BANDS, byConfig, heldWords, labels, named, rowsFor, samplingWords } from "assets/configs.js";
import { study } from "assets/study.js";
import { groupsOf } from "assets/tables.js";

const MOST_MARKED_TICKS = 45;
const inFacets = new Set(study.curves?.stratified.flatMap(({ strata }) => strata.map(({ column }) => column)));
const going = (row) => row.running ?? row.n;
const isOfOutput = (stat) => study.opening.outputs.some((output) => output.startsWith(`${stat}:`));

view({
  id: "series",
  title: "Series",
  shown: study.curves,
  printed: () => study.curves.stats.filter((stat) => !inFacets.has(stat) || isOfOutput(stat)).map((Stat) => ({ Stat })),
  build({ choose, configs }) {
    const { stats, bands, singles } = study.curves;
    const ids = configs();
    const stat = choose("Stat", stats, study.opening.stat);
    const several = bands.stats[stat].n.some((n) => n > 1);
    const band = choose("Band", Object.keys(BANDS).slice(0, several ? undefined : 1));
    const withRuns = several && choose("Single runs", ["hidden", "shown"]) === "shown";
    const summaries = rowsFor(ids, { ...bands.keys, ...bands.stats[stat] });
    const runRows = withRuns ? rowsFor(ids, { ...singles.keys, value: singles.stats[stat] }) : [];
    const rows = [
      ...summaries.map((row) => ({ ...named(row.config_id), tick: row.tick, ...BANDS[band](row), runs: going(row) })),
      ...runRows.map((row) => ({ ...named(row.config_id), ...row })),
    ];
    const curves = groupsOf(summaries, (row) => row.config_id);
    const dwindles = [...curves.values()].some((curve) => curve.some((row) => going(row) !== going(curve[0])));
    // Between few samples a straight line is a guess, and one sample makes no line at all.
    const marked = ids.filter((id) => curves.get(id)?.length <= MOST_MARKED_TICKS);

    const y = number("value", withUnit(stat, several ? band : "one run"));
    const shared = { x: TICK, color: byConfig(ids, LEGEND_BELOW) };
    const where = lacks("run_id");
    const changes = changeMarks(ids, rows, 680, TICK, shared.color, (id) => labels.get(id));
    const chart = panel(
      680,
      280,
      shared,
      ...changes.rules,
      layer("area", span("y", y.title), { where, opacity: 0.18, tooltip: null }),
      layer("line", { y, detail: { field: "run_id" } }, { where: has("run_id"), strokeWidth: 0.7, opacity: 0.5 }),
      layer("line", { y }, { where, strokeWidth: 1.8 }),
      layer("circle", { y }, { where: `${where} && indexof([${marked}], datum.config_id) >= 0`, size: 16, opacity: 1 }),
    );
    const left = { ...number("runs", "Runs left", { zero: true }), axis: { tickCount: 3, tickMinStep: 1 } };
    const counts = panel(
      680,
      70,
      shared,
      layer("line", { y: left }, { where, interpolate: "step-after", strokeWidth: 1.4 }),
    );

    const absent = ids.filter((id) => !curves.has(id));
    const unsampled = [...curves.keys()].filter((id) => !singles.keys.config_id.includes(id));
    return {
      figures: [{ name: `series ${stat}`, rows, panels: [...changes.strip, chart, ...(dwindles ? [counts] : [])] }],
      caption: [
        ...changes.caption,
        ...samplingWords(stat),
        study.curves.outside.includes(stat) && "These values lie outside the histogram's edges, and so in no bucket.",
        study.failed && "Failed runs are left out.",
        heldWords(stat, summaries),
        dwindles && "The lower panel counts the runs that are still going and have a finite value.",
        withRuns && unsampled.length && `The report has no single runs for ${study.noun} ${unsampled.join(", ")}.`,
        absent.length && `The report has no series for ${study.noun} ${absent.join(", ")}.`,
      ],
    };
  },
});
