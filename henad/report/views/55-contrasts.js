const { baseline } = study;

view({
  id: "contrasts",
  title: "Contrasts",
  shown: study.outputs.length && baseline !== null && labels.size > 1,
  printed: () => (study.opening.configs.some((id) => id !== baseline) ? forEachOutput() : []),
  build(controls) {
    const [ids, output] = [controls.configs(), controls.output()];
    const found = rowsFor(ids, study.contrasts[output]);
    const rows = found.map((row) => ({
      ...named(row.config_id),
      value: row.difference,
      low: row.ci95_low,
      high: row.ci95_high,
      n: row.n,
    }));
    const { y, height, params } = configRows(ids, (id) => {
      if (id === baseline) return "(the baseline)";
      const { n, baseline_n } = found.find((row) => row.config_id === id);
      const counts = study.common_seeds
        ? `from ${counted(n, "pair")}`
        : `from ${counted(n, "run")} against ${short(baseline_n)}`;
      return Math.min(n, baseline_n) < Math.max(2, study.replicates) && counts;
    });
    const title = titleOf(`${output} less that of ${study.noun} ${baseline}`, "mean", "95% CI", rows);
    const color = byConfig(ids);
    const chart = panel(
      440,
      height,
      {},
      { mark: { type: "rule", color: GREY, strokeDash: [3, 3] }, encoding: { x: { datum: 0 } } },
      layer("rule", { y, ...span("x", title), color }, { strokeWidth: 1.6 }),
      layer("circle", { y, x: number("value", title, { padding: 8 }), color }, { size: 50, opacity: 1 }),
    );
    return {
      figures: [{ name: `contrasts ${output}`, rows, panels: [chart], params }],
      caption: [
        `Each ${study.noun} less the baseline, ${labels.get(baseline)}.`,
        !rowsFor([baseline], study.quantiles[output])[0].n && "It has no value; --baseline names another.",
        study.common_seeds
          ? "Runs that share a seed are paired."
          : "Seeds are independent, so the interval is Welch's.",
        "The intervals are not adjusted for multiple comparisons.",
        rows.some((row) => isNumber(row.value) && row.low === null) && "A difference of single runs has no interval.",
        isFirst(output) && "Only runs that reached the threshold count.",
      ],
    };
  },
});
