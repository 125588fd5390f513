// Draws figures, and builds the controls above them. Text from a study enters the page only through textContent.

const ERRORS_ONLY = 1;
const study = JSON.parse(document.getElementById("study").textContent);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** A table travels as columns. */
function rowsOf(columns) {
  const entries = Object.entries(columns);
  return (entries[0]?.[1] ?? []).map((_, row) => Object.fromEntries(entries.map(([name, cells]) => [name, cells[row]])));
}

const distinct = (values) => [...new Set(values)];
const total = (rows, term) => rows.reduce((sum, row) => sum + term(row), 0);
const short = (value) => (Math.abs(value) >= 1000 ? Math.round(value).toLocaleString("en") : `${+value.toPrecision(3)}`);

function groupsOf(rows, key) {
  const groups = new Map(rows.map((row) => [key(row), []]));
  rows.forEach((row) => groups.get(key(row)).push(row));
  return groups;
}

function vegaLiteOf({ panels, blanks, rows }) {
  const filled = { ...study.charts.defaults, ...blanks };
  const fill = (_, value) => (typeof value === "string" && value[0] === "@" ? filled[value.slice(1)] : value);
  const vconcat = JSON.parse(JSON.stringify(panels.map((name) => study.charts.panels[name])), fill);
  return { ...study.charts.frame, data: { values: structuredClone(rows) }, vconcat };
}

function csv(rows) {
  const names = distinct(rows.flatMap(Object.keys));
  // A spreadsheet would take such text for a formula.
  const text = (value) => `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const cell = (value) => (typeof value === "string" ? text(value) : (value ?? ""));
  return [names, ...rows.map((row) => names.map((name) => row[name]))].map((row) => `${row.map(cell)}\n`).join("");
}

function saveButton(name, kind, content) {
  async function save() {
    const href = URL.createObjectURL(new Blob([await content()]));
    element("a", { href, download: `${name}.${kind}` }).click();
    URL.revokeObjectURL(href);
  }
  return element("button", { textContent: kind.toUpperCase(), title: `Save as ${kind.toUpperCase()}`, onclick: save });
}

async function drawFigure(figure) {
  const chart = element("div");
  const renderer = figure.rows.length > 20000 ? "canvas" : "svg";
  // Vega warns of every layer without rows, such as whiskers that are turned off.
  const options = { actions: false, renderer, mode: "vega-lite", logLevel: ERRORS_ONLY };
  const { view, finalize } = await vegaEmbed(chart, vegaLiteOf(figure), options);
  const png = async () => {
    const canvas = await view.toCanvas(3);
    return new Promise((done) => canvas.toBlob(done));
  };
  const files = { svg: () => view.toSVG(), png, csv: () => csv(figure.rows) };
  const buttons = Object.entries(files).map(([kind, content]) => saveButton(figure.name, kind, content));
  return Object.assign(element("figure", {}, chart, element("div", { className: "save" }, ...buttons)), { finalize });
}

/** The choices that every view follows. */
const shared = { output: study.opening.output, configs: study.opening.configs };
const redraws = [];

function share(name, value) {
  shared[name] = value;
  redraws.forEach((redraw) => redraw());
}

function selector(label, options, value, onchange) {
  const select = element("select", { name: label, onchange: () => onchange(options[select.selectedIndex][0]) });
  select.append(...options.map(([option, text]) => element("option", { textContent: text, selected: option === value })));
  return element("label", {}, element("span", { textContent: label }), select);
}

/**
 * Keep a section drawn. `build` is given `choose(label, options, first)`, which adds a control and returns its value,
 * and `chooseOutput()`. It returns the figures and their caption. An option is a text or a pair of value and text.
 */
function view(id, build) {
  const section = document.getElementById(id);
  if (!section) return;
  const [controls, figures, caption] = ["controls", "figures", "caption"].map((className) => element("div", { className }));
  section.append(controls, figures, caption);
  const chosen = new Map();
  let latest = 0;

  function choose(label, given, first) {
    const options = given.map((option) => (Array.isArray(option) ? option : [option, `${option}`]));
    const value = [chosen.get(label), first, options[0][0]].find((wanted) => options.some(([option]) => option === wanted));
    const onchange = (option) => {
      chosen.set(label, option);
      redraw();
    };
    if (options.length > 1) controls.append(selector(label, options, value, onchange));
    return value;
  }

  function chooseOutput() {
    const options = study.outputs.map((name) => [name, name]);
    controls.append(selector("Output", options, shared.output, (name) => share("output", name)));
    return shared.output;
  }

  async function redraw() {
    const turn = ++latest;
    const focused = controls.contains(document.activeElement) && document.activeElement.name;
    section.ariaBusy = "true";
    controls.replaceChildren();
    const built = build(choose, chooseOutput);
    [...controls.querySelectorAll("select")].find((select) => select.name === focused)?.focus({ preventScroll: true });
    const drawn = await Promise.all(built.figures.map(drawFigure));
    (turn === latest ? [...figures.children] : drawn).forEach((figure) => figure.finalize());
    if (turn !== latest) return;
    figures.replaceChildren(...drawn);
    caption.textContent = built.caption.filter(Boolean).join(" ");
    section.ariaBusy = "false";
  }

  redraws.push(redraw);
  redraw();
}

// Views whose figures came ready: a search's, a fit's and Sobol's.
for (const { id, control, plates } of study.galleries) {
  view(id, (choose) => {
    const opening = plates.find(({ name }) => name === study.opening.output);
    const plate = choose(control, plates.map((option) => [option, option.name]), opening);
    const figures = plate.figures.map((figure) => ({ ...figure, rows: rowsOf(figure.rows) }));
    return { figures, caption: [plate.caption] };
  });
}
