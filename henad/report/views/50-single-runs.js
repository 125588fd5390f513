import { forEachOutput, GREY, has, INK, isFirst, layer, number, panel, span, view, withUnit } from "assets/charts.js";
import { byConfig, configRows, cutWords, isFailed, labels, named, rowsFor, runs } from "assets/configs.js";
import { outputLabels } from "assets/dates.js";
import { study } from "assets/study.js";
import { short, total } from "assets/tables.js";

const FEW_DOTS = 100;

view({
  id: "spread",
  title: "Single runs",
  shown: study.outputs.length && labels.size && !study.posterior, // a particle has one run
  printed: forEachOutput,
  build(controls) {
    const [ids, output] = [controls.configs(), controls.output()];
    const boxes = rowsFor(ids, study.quantiles[output]);
    const dots = runs.filter((run) => ids.includes(run.config_id) && !isFailed(run));
    const rows = [
      ...boxes.map((box) => ({ ...named(box.config_id), ...box })),
      ...dots.map((run) => ({ ...named(run.config_id), run_id: run.run_id, value: run[output] })),
    ];
    const { y, height, params } = configRows(ids, (id) => {
      const { n, runs: sound, cut } = boxes.find((box) => box.config_id === id);
      return [
        sound &&
          (n < sound || isFirst(output)) &&
          `${short(n)} of ${short(sound)} ${isFirst(output) ? "reached it" : "with a value"}`,
        cut && `${short(cut)} of ${short(sound)} cut short`,
      ];
    });
    const [where, title] = ["datum.n > 1", withUnit(output)];
    const ends = boxes.flatMap((box) => [box.min, box.max]);
    const axis = outputLabels(output, ends);
    const chart = panel(
      440,
      height,
      { y },
      layer("rule", span("x", title, {}, ["min", "max"]), { where, color: GREY }),
      layer(
        "circle",
        { x: { ...number("value", title, { padding: 8 }), axis }, color: byConfig(ids) },
        {
          where: has("run_id"),
          ...(dots.length > FEW_DOTS * ids.length ? { size: 12, opacity: 0.45 } : { size: 28, opacity: 0.75 }),
          yOffset: { expr: "(datum.run_id * 0.618034 % 1 - 0.5) * 16" },
        },
      ),
      // Above the dots, since hundreds of them would hide it.
      layer("bar", span("x", title, {}, ["q25", "q75"]), { where, fill: null, size: 22, stroke: INK, strokeWidth: 0.7 }),
      layer("tick", { x: number("median", title) }, { where, color: INK, size: 22, thickness: 2, opacity: 1 }),
    );
    const all = total(boxes, (box) => box.runs);
    return {
      figures: [{ name: `spread ${output}`, rows, panels: [chart], params }],
      caption: [
        study.failed ? "A dot is one run that did not fail." : "A dot is one run.",
        boxes.some((box) => box.n > 1) &&
          "A box spans the quartiles and marks the median. If dots form clusters, the mean describes none of them.",
        dots.length < all && `The boxes cover all ${short(all)} runs, and the dots the first ${short(dots.length)}.`,
        cutWords(
          total(boxes, (box) => box.cut ?? 0),
          all,
        ),
      ],
    };
  },
});
