import { figureName } from "assets/blocks.js";
import {
  forEachOutput, GREY, inTitle, isFirst, layer, number, PALETTE, panel, span, titleOf, view, wording,
} from "assets/charts.js";
import { byConfig, configRows, cutWords, fitWords, labels, named, rowsFor } from "assets/configs.js";
import { study } from "assets/study.js";
import { counted, distinct, isNumber, short, total } from "assets/tables.js";

const { baseline } = study;
const CHOSEN = Symbol("chosen");
const tables = study.blocks.filter((block) => block.is_confounded);

view({
  id: "contrasts",
  title: "Contrasts",
  shown: study.outputs.length && baseline !== null && labels.size > 1 && study.scenarios?.settings.length !== 1,
  printed: () => {
    const isNew = (id) => id !== baseline && !tables.some((table) => table.contrasted.includes(id));
    const offered = study.opening.configs.some(isNew) ? [...tables, CHOSEN] : tables;
    return forEachOutput(offered.map((Rows) => ({ Rows })));
  },
  build(controls) {
    const table = controls.choose("Rows", [
      ...tables.map((block) => [block, `Block ${block.title}`]),
      [CHOSEN, `The chosen ${study.noun}s`],
    ]);
    const isTable = table !== CHOSEN;
    const [ids, output] = [isTable ? distinct([baseline, ...table.contrasted]) : controls.configs(), controls.output()];
    const boxes = rowsFor([baseline, ...ids], study.quantiles[output]);
    const cutOf = (id) => boxes.find((box) => box.config_id === id).cut;
    const found = rowsFor(ids, study.contrasts[output]);
    const rows = found.map((row) => ({
      ...named(row.config_id),
      value: row.difference,
      low: row.ci95_low,
      high: row.ci95_high,
      n: row.n,
      ...(study.cut[output] ? { cut: cutOf(row.config_id), baseline_cut: cutOf(baseline) } : {}),
    }));
    const { y, height, params } = configRows(ids, (id) => {
      const cut = cutOf(id) && `${counted(cutOf(id), "run")} cut short`;
      if (id === baseline) return ["(the baseline)", cut];
      const { n, baseline_n } = found.find((row) => row.config_id === id);
      const counts = study.common_seeds
        ? `from ${counted(n, "pair")}`
        : `from ${counted(n, "run")} against ${short(baseline_n)}`;
      return [Math.min(n, baseline_n) < Math.max(2, study.replicates) && counts, cut];
    });
    const base = wording.size ? "the baseline" : `${study.noun} ${baseline}`;
    const title = titleOf(output, "mean", "95% CI", rows, `Change in ${inTitle(output)}, against ${base}`);
    const color = isTable ? { value: PALETTE[0] } : byConfig(ids);
    const chart = panel(
      440,
      height,
      {},
      { mark: { type: "rule", color: GREY, strokeDash: [3, 3] }, encoding: { x: { datum: 0 } } },
      layer("rule", { y, ...span("x", title), color }, { strokeWidth: 1.6 }),
      layer("circle", { y, x: number("value", title, { padding: 8 }), color }, { size: 50, opacity: 1 }),
    );
    const name = isTable ? figureName("contrasts", output, [table]) : `contrasts ${output}`;
    return {
      figures: [{ name, rows, panels: [chart], params }],
      caption: [
        isTable && "The table's columns vary together, so entire rows are compared, rather than one column at a time.",
        isTable &&
          table.contrasted.length < table.configs &&
          `Of its ${short(table.configs)} rows, ${table.contrasted.length} are drawn, evenly spaced.`,
        `Each ${study.noun} minus the baseline, ${labels.get(baseline)}.`,
        !rowsFor([baseline], study.quantiles[output])[0].n && "It has no value; --baseline names another.",
        study.common_seeds
          ? "Runs that share a seed are paired."
          : "Seeds are independent, so the interval is Welch's.",
        "The intervals are not adjusted for multiple comparisons.",
        rows.some((row) => isNumber(row.value) && row.low === null) && "A difference of single runs has no interval.",
        isFirst(output) && "Only runs that reached the threshold count.",
        cutWords(
          total(boxes, (box) => box.cut ?? 0),
          total(boxes, (box) => box.runs),
        ),
        fitWords(output),
      ],
    };
  },
});
