// The views of a few chosen configs: their series, their single runs and their contrasts.

const MOST_CONFIGS = 10;
const labels = new Map(study.labels);
const runs = rowsOf(study.runs);
const isFailed = (run) => !["ok", "non_finite"].includes(run.status);
const chosenRows = (columns) => rowsOf(columns).filter((row) => shared.configs.includes(row.config_id));
const isFirst = (output) => study.first_outputs.includes(output);

/** The 97.5% quantile of Student's t. */
const student = (degrees) => study.student[degrees - 1] ?? 1.959964 + 2.372272 / degrees;

function drawPicker() {
  const chip = (id, position) => {
    const onclick = () => share("configs", shared.configs.filter((other) => other !== id));
    const button = element("button", { className: "chip", textContent: labels.get(id), title: "Remove", onclick });
    button.style.borderLeftColor = study.charts.frame.config.range.category[position];
    button.disabled = shared.configs.length === 1;
    return button;
  };
  const others = [...labels].filter(([id]) => !shared.configs.includes(id));
  const full = shared.configs.length >= MOST_CONFIGS;
  const prompt = [null, full ? `${MOST_CONFIGS} at most` : "Choose…"];
  const add = selector("Add a config", [prompt, ...others], null, (id) => share("configs", [...shared.configs, id]));
  add.querySelector("select").disabled = full || !others.length;
  document.getElementById("picker")?.replaceChildren(...shared.configs.map(chip), add);
}
redraws.push(drawPicker);
drawPicker();

const around = (mean, half) => ({ value: mean, low: half === null ? null : mean - half, high: half === null ? null : mean + half });
const BANDS = {
  "median, 10–90%": (row) => ({ value: row.median, low: row.q10, high: row.q90 }),
  "mean ± SD": (row) => around(row.mean, row.sd),
  "mean, 95% CI": (row) => around(row.mean, row.n > 1 ? (student(row.n - 1) * row.sd) / Math.sqrt(row.n) : null),
};

view("series", (choose) => {
  const { stats, bands, singles } = study.curves;
  const stat = choose("Stat", stats, study.opening.stat);
  const band = choose("Band", Object.keys(BANDS));
  const withRuns = choose("Single runs", ["hidden", "shown"]) === "shown";
  const summaries = chosenRows({ ...bands.keys, ...bands.stats[stat] });
  const place = (row) => ({ group: labels.get(row.config_id), tick: row.tick });
  const rows = [
    ...summaries.map((row) => ({ ...place(row), ...BANDS[band](row), runs: row.n })),
    ...(withRuns ? chosenRows({ ...singles.keys, value: singles.stats[stat] }) : []).map((row) => ({ ...place(row), value: row.value, run_id: row.run_id })),
  ];
  const byConfig = groupsOf(summaries, (row) => row.config_id);
  const dwindles = [...byConfig.values()].some((curve) => curve.some((row) => row.n !== curve[0].n));
  const absent = shared.configs.filter((id) => !byConfig.has(id));
  const unsampled = [...byConfig.keys()].filter((id) => !singles.keys.config_id.includes(id));
  const legend = { title: null, orient: "bottom", direction: "vertical", symbolType: "stroke", symbolOpacity: 1 };
  const blanks = { y: `${stat} (${band})`, groups: shared.configs.map((id) => labels.get(id)), legend, width: 760 };
  return {
    figures: [{ name: "series", panels: dwindles ? ["series", "remaining"] : ["series"], blanks, rows }],
    caption: [
      "Failed runs are left out.",
      dwindles && "A run adds nothing past its end, so a curve describes only the runs left at that tick, which the lower panel counts.",
      withRuns && unsampled.length && `The page has no single runs for config ${unsampled.join(", ")}.`,
      absent.length && `The page has no series for config ${absent.join(", ")}.`,
    ],
  };
});

view("spread", (_, chooseOutput) => {
  const output = chooseOutput();
  const boxes = new Map(chosenRows(study.quantiles[output]).map((box) => [box.config_id, box]));
  const group = (id) => {
    const { n, runs: all } = boxes.get(id);
    return n < all || isFirst(output) ? `${labels.get(id)}\n${n} of ${all} ${isFirst(output) ? "reached it" : "with a value"}` : labels.get(id);
  };
  const dots = runs.filter((run) => boxes.has(run.config_id) && !isFailed(run));
  const rows = [
    ...[...boxes.values()].map(({ config_id, ...box }) => ({ group: group(config_id), ...box })),
    ...dots.map((run) => ({ group: group(run.config_id), run_id: run.run_id, value: run[output] })),
  ];
  const all = total([...boxes.values()], (box) => box.runs);
  return {
    figures: [{ name: "spread", panels: ["spread"], blanks: { x: output, groups: shared.configs.map(group), width: 480 }, rows }],
    caption: [
      "A dot is one run that did not fail. The box spans the quartiles and marks the median. Where the dots form separate clusters, the mean describes none of them.",
      dots.length < all && `The boxes cover all ${short(all)} runs, and the dots the ${short(dots.length)} that this page lists.`,
    ],
  };
});

view("contrasts", (_, chooseOutput) => {
  const output = chooseOutput();
  const found = chosenRows(study.contrasts[output]);
  const rows = found.map((row) => ({ group: labels.get(row.config_id), value: row.difference, low: row.ci95_low, high: row.ci95_high, n: row.n }));
  if (shared.configs.includes(study.baseline)) rows.unshift({ group: labels.get(study.baseline), value: 0 });
  const blanks = { x: `${output} less that of config ${study.baseline} (mean, 95% CI)`, groups: shared.configs.map((id) => labels.get(id)), width: 480 };
  return {
    figures: [{ name: "contrasts", panels: ["contrasts"], blanks, rows }],
    caption: [
      `Each config less the baseline, ${labels.get(study.baseline)}.`,
      study.common_seeds ? "Runs that share a seed are paired." : "Seeds are independent, so the interval is Welch's.",
      "The intervals are not adjusted for multiple comparisons.",
      isFirst(output) && "Only runs that reached the threshold count.",
    ],
  };
});
