// Builds the views without a browser, for figures.py.

const sheets = views.flatMap(({ printed, build }) => printed().map((settings) => ({ build, settings })));

function printSheet(place) {
  const { build, settings } = sheets[place];
  const { figures, caption } = build({
    choose: (label, options, first) => menu(options, settings[label], first).value,
    output: () => settings.Output,
    configs: () => study.opening.configs,
  });
  return figures
    .filter((figure) => figure.rows.length)
    .map((figure) => ({
      name: figure.name,
      vega_lite: vegaLiteOf(figure),
      csv: csv(figure.rows),
      caption: captionText([...caption, !study.complete && "The study is unfinished."]),
    }));
}
