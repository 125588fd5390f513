// The page's header: its tabs, the app's folder, and a notice for when the server is gone.

const { document } = window;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function render({ model }) {
  const tabs = model.tabs.map((name, index) => {
    const tab = element("button", { role: "tab", textContent: name, onclick: () => (model.active = name) });
    tab.onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (!step) return;
      const next = tabs.at((index + step) % tabs.length);
      next.focus();
      next.click();
    };
    return tab;
  });
  const mark = () => tabs.forEach((tab) => (tab.ariaSelected = String(tab.textContent === model.active)));
  model.on("active", mark);
  mark();

  const folder = element("span", { className: "folder", textContent: model.folder });
  window.addEventListener("henad-disconnected", () => {
    const textContent =
      "This page has lost the app. If henad app and your tunnel still run, reload. Otherwise start it and open its new address.";
    folder.replaceWith(element("span", { className: "gone", role: "alert", textContent }));
  });
  const name = element("strong", { textContent: "henad" });
  return element("header", {}, name, element("nav", { role: "tablist" }, ...tabs), folder);
}
