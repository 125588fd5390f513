import { changeMarks } from "assets/changes.js";
import { layer, LEGEND_BELOW, number, panel, span, TICK, titleFor, view, withUnit } from "assets/charts.js";
import { BANDS, byConfig, heldWords, labels, named, rowsFor, samplingWords } from "assets/configs.js";
import { study } from "assets/study.js";
import { distinct, groupsOf } from "assets/tables.js";

const [MOST_FACETS, MOST_ACROSS, FACET_AXIS_PIXELS] = [24, 4, 50];
const FULL_ROWS = { 4: 2, 6: 3, 9: 3 }; // how many go across, for these numbers of strata
const stratified = study.curves?.stratified ?? [];

/** The strata in pages of whole rows. A row has the last attribute's levels if it can. */
function layOut({ strata, last_levels }) {
  const isTable = strata.length > last_levels && last_levels > 1 && last_levels <= MOST_ACROSS + 1;
  const across = isTable ? last_levels : (FULL_ROWS[strata.length] ?? Math.min(strata.length, MOST_ACROSS));
  const size = MOST_FACETS - (MOST_FACETS % across);
  const firsts = strata.map((_, place) => place).filter((place) => place % size === 0);
  return { across, pages: firsts.map((first) => strata.slice(first, first + size)) };
}

view({
  id: "strata",
  title: "Series by stratum",
  shown: stratified.length,
  printed: () => stratified.flatMap((stat) => layOut(stat).pages.map((_, Strata) => ({ Stat: stat.label, Strata }))),
  build({ choose, configs }) {
    const { bands } = study.curves;
    const ids = configs();
    const label = choose(
      "Stat",
      stratified.map((stat) => stat.label),
    );
    const stat = stratified.find((each) => each.label === label);
    const { across, pages } = layOut(stat);
    const page = choose(
      "Strata",
      pages.map((strata, place) => [place, `${strata[0].name} to ${strata.at(-1).name}`]),
    );
    const strata = pages[page];
    const several = strata.some(({ column }) => bands.stats[column].n.some((n) => n > 1));
    const band = choose("Band", Object.keys(BANDS).slice(0, several ? undefined : 1));
    const isShared = choose("Scale", ["each its own", "shared"]) === "shared";
    const rows = strata.flatMap(({ column, name }) =>
      rowsFor(ids, { ...bands.keys, ...bands.stats[column] }).map((row) => ({
        ...named(row.config_id),
        stratum: name,
        tick: row.tick,
        ...BANDS[band](row),
        runs: row.n,
      })),
    );
    const curves = [...groupsOf(rows, (row) => `${row.config_id} ${row.stratum}`).values()];
    const dwindles = curves.some((curve) => distinct(curve.filter((row) => row.runs).map((row) => row.runs)).length > 1);

    const width = Math.round(730 / across) - FACET_AXIS_PIXELS;
    const x = { ...TICK, axis: { ...TICK.axis, tickCount: 4 } };
    const y = { ...number("value", null, { zero: true }), axis: { tickCount: 4, labelFlush: true } };
    const color = byConfig(ids, LEGEND_BELOW);
    const changes = changeMarks(ids, rows, width, x, color, (id) => labels.get(id));
    const facets = {
      title: {
        text: withUnit(label, several ? band : "one run", `${titleFor(label)} by ${stat.attributes.join(", ")}`),
        anchor: "start",
        fontSize: 12,
        fontWeight: "normal",
        offset: 10,
      },
      facet: {
        field: "stratum",
        type: "nominal",
        sort: strata.map(({ name }) => name),
        header: { title: null, labelFontSize: 11, labelPadding: 4, labelLimit: width + FACET_AXIS_PIXELS },
      },
      columns: across,
      align: "all",
      spacing: 10,
      resolve: {
        scale: { y: isShared ? "shared" : "independent" },
        // A shared axis would lie under the empty places of the last row, far from its panel.
        axis: { x: strata.length % across ? "independent" : "shared" },
      },
      spec: panel(
        width,
        Math.min(200, Math.round(0.65 * width)),
        { x, color },
        ...changes.rules,
        layer("area", span("y", null, y.scale), { opacity: 0.18, tooltip: null }),
        layer("line", { y }, { strokeWidth: 1.4, point: curves.some((curve) => curve.length === 1) }),
      ),
    };
    const absent = ids.filter((id) => !bands.keys.config_id.includes(id));
    return {
      figures: [{ name: `strata ${label}${pages.length > 1 ? ` ${page + 1}` : ""}`, rows, panels: [facets] }],
      caption: [
        !isShared && strata.length > 1 && "Each panel has a scale of its own.",
        changes.rules.length && "A dashed line marks the start or the end of a change.",
        ...samplingWords(strata[0].column),
        study.failed && "Failed runs are left out.",
        heldWords(strata[0].column, rowsFor(ids, { ...bands.keys, ...bands.stats[strata[0].column] })),
        dwindles && "A run adds nothing where it has no finite value, so some ticks rest on fewer runs.",
        absent.length && `The report has no series for ${study.noun} ${absent.join(", ")}.`,
      ],
    };
  },
});
