// A chart's legend, with the latest values. Unlike a widget's, its changes do not make Bokeh lay out the page again.

const { document } = window;

export function render({ model }) {
  const node = (tag, textContent = "") => Object.assign(document.createElement(tag), { textContent });
  const readout = Object.assign(node("div"), { className: "readout" });
  if (model.heading) readout.append(node("b", model.heading));
  const values = model.lines.map(([color, label]) => {
    const [entry, swatch, value] = [node("span"), node("i"), node("data")];
    swatch.style.background = color;
    entry.append(swatch, `${label} `, value);
    readout.append(entry);
    return value;
  });
  const show = () => values.forEach((value, line) => (value.textContent = model.texts[line] ?? ""));
  model.on("texts", show);
  show();
  return readout;
}
