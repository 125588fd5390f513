// Draws the views and their controls. Text from a study enters the page only through textContent.

import { captionText, menu, PALETTE, titleFor, vegaLiteOf, views } from "assets/charts.js";
import { labels, MOST_CONFIGS } from "assets/configs.js";
import { makePickable } from "assets/picks.js";
import { optionKey, reading } from "assets/reading.js";
import { study } from "assets/study.js";
import { csv } from "assets/tables.js";
import { tooltipFor } from "assets/tooltips.js";

const { document } = window;
const ERRORS_ONLY = 1;
const AXIS_PIXELS = 90;

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function saveButton(name, kind, content) {
  async function save() {
    const href = URL.createObjectURL(new Blob([await content()]));
    element("a", { href, download: `${name.replace(/[^\p{L}\p{N}_]+/gu, "-")}.${kind}` }).click();
    URL.revokeObjectURL(href);
  }
  return element("button", { textContent: kind.toUpperCase(), title: `Save as ${kind.toUpperCase()}`, onclick: save });
}

/** On a narrow screen the plot gives way first, and the style sheet then shrinks the whole figure. */
async function drawFigure(figure, room) {
  const chart = element("div");
  const narrowed = (panel) => ({
    ...panel,
    width: Math.min(panel.width, Math.max(room - AXIS_PIXELS, panel.width / 2)),
  });
  const spec = vegaLiteOf({ ...figure, panels: figure.panels.map((panel) => (panel.facet ? panel : narrowed(panel))) });
  const renderer = figure.rows.length > 20000 ? "canvas" : "svg";
  // Vega warns of every layer without rows, such as whiskers that are turned off.
  const { view, finalize } = await window.vegaEmbed(chart, spec, {
    actions: false,
    renderer,
    mode: "vega-lite",
    logLevel: ERRORS_ONLY,
    tooltip: { formatTooltip: tooltipFor(figure) },
  });
  makePickable(figure, view, chart);
  const png = async () => {
    const canvas = await view.toCanvas(3);
    return new Promise((done) => canvas.toBlob(done));
  };
  const files = { svg: () => view.toSVG(), png, csv: () => csv(figure.rows) };
  const buttons = Object.entries(files).map(([kind, content]) => saveButton(figure.name, kind, content));
  return Object.assign(element("figure", {}, chart, element("div", { className: "save" }, ...buttons)), { finalize });
}

const keptConfigs = (reading.shared.configs ?? []).filter((id) => labels.has(id));
/** The choices that several views follow, and for each, what draws those views again. */
export const shared = {
  output: study.outputs.includes(reading.shared.output) ? reading.shared.output : study.opening.outputs[0],
  configs: keptConfigs.length ? keptConfigs : study.opening.configs,
};
export const followers = { output: new Set(), configs: new Set() };

function share(name, value) {
  shared[name] = reading.shared[name] = value;
  followers[name].forEach((redraw) => redraw());
}

export function selector(label, { options, value }, onchange) {
  const select = element("select", { name: label, onchange: () => onchange(options[select.selectedIndex][0]) });
  select.append(
    ...options.map(([option, text]) => element("option", { textContent: text, selected: option === value })),
  );
  return element("label", {}, element("span", { textContent: label }), select);
}

function configPicker() {
  const chip = (id, position) => {
    const onclick = () =>
      share(
        "configs",
        shared.configs.filter((other) => other !== id),
      );
    const button = element("button", { className: "chip", textContent: labels.get(id), title: "Remove", onclick });
    button.style.borderLeftColor = PALETTE[position];
    button.disabled = shared.configs.length === 1;
    return button;
  };
  const others = [...labels].filter(([id]) => !shared.configs.includes(id));
  const full = shared.configs.length >= MOST_CONFIGS;
  const prompt = [null, full ? `${MOST_CONFIGS} at most` : "Choose…"];
  const add = selector(`Add a ${study.noun}`, menu([prompt, ...others]), (id) =>
    share("configs", [...shared.configs, id]),
  );
  add.querySelector("select").disabled = full || !others.length;
  return element("div", { id: "picker" }, ...shared.configs.map(chip), add);
}

/** A view goes below what the page's template has in the section of its id, or in a new section. */
export function sectionFor({ id, title }) {
  if (!document.getElementById(id))
    document.getElementById("views").append(element("section", { id }, element("h2", { textContent: title })));
  return document.getElementById(id);
}

function keepDrawn(view) {
  const section = sectionFor(view);
  const [menus, figures, caption] = ["controls", "figures", "caption"].map((className) =>
    element("div", { className }),
  );
  section.append(menus, figures, caption);
  const chosen = new Map(reading.menus[view.id]);
  let latest = 0;

  const controls = {
    choose(label, options, first) {
      const pairs = menu(options).options;
      const offer = menu(options, pairs.find((pair) => optionKey(pair) === chosen.get(label))?.[0], first);
      const onchange = (option) => {
        chosen.set(label, optionKey(pairs.find(([each]) => each === option)));
        reading.menus[view.id] = [...chosen];
        redraw();
      };
      if (options.length > 1) menus.append(selector(label, offer, onchange));
      return offer.value;
    },
    output() {
      followers.output.add(redraw);
      const options = study.outputs.map((name) => [name, titleFor(name)]);
      menus.append(selector("Output", menu(options, shared.output), (name) => share("output", name)));
      return shared.output;
    },
    configs() {
      const [topmost] = followers.configs.add(redraw);
      if (topmost === redraw) menus.prepend(configPicker());
      return shared.configs;
    },
  };

  async function redraw() {
    const turn = ++latest;
    const focused = menus.contains(document.activeElement) && document.activeElement.name;
    section.ariaBusy = "true";
    menus.replaceChildren();
    const built = view.build(controls);
    [...menus.querySelectorAll("select")].find((select) => select.name === focused)?.focus({ preventScroll: true });
    const drawn = await Promise.all(built.figures.map((figure) => drawFigure(figure, section.clientWidth)));
    (turn === latest ? [...figures.children] : drawn).forEach((figure) => figure.finalize());
    if (turn !== latest) return;
    figures.replaceChildren(...drawn);
    caption.textContent = captionText(built.caption);
    section.ariaBusy = "false";
  }

  return redraw();
}

export const firstDrawings = views.map(keepDrawn);
