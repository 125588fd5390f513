// Keeps the page's elements like those that Python describes, and tells Python what the user does with them.

const { document } = window;
const isTyped = (node) => node.matches('textarea, input[type="text"]');
const isControl = (node) => node.matches("input, select, textarea");

export function render({ model, el }) {
  let sent = 0;
  let seen = 0;

  const page = Math.random().toString(36);
  const send = (key, value) => model.send_msg({ key, value: value.toWellFormed?.() ?? value, number: ++sent, page });

  // What the user has entered stays until Python has seen it, and while they go on typing.
  function showValue(node) {
    const isAhead = node.sentAt > seen || (node.isBeingTyped && node.matches(":focus"));
    if (isAhead) return;
    const value = (node.described.value ?? "").replace(/\r\n?/g, "\n");
    if (node.type === "checkbox") node.checked = "checked" in node.described;
    else if (node.value !== value) node.value = value;
  }

  function patch(node, [, attributes, children]) {
    const old = node.described;
    for (const name of Object.keys(old ?? {})) {
      if (!(name in attributes) && name !== "open") node.removeAttribute(name);
    }
    for (const [name, value] of Object.entries(attributes)) {
      const isUsers = (name === "open" && old) || (isControl(node) && (name === "value" || name === "checked"));
      if (!isUsers && old?.[name] !== value) node.setAttribute(name, value);
    }
    node.described = attributes;
    patchChildren(node, children);
    if (isControl(node)) showValue(node);
  }

  function patchChildren(parent, children) {
    const wanted = new Map();
    children.forEach((child, place) => {
      if (child === null) return;
      wanted.set(typeof child === "string" ? `${place}` : `${child[0]} ${child[1]["data-key"] ?? place}`, child);
    });
    const present = new Map();
    for (const node of [...parent.childNodes]) {
      if (wanted.has(node.slotKey)) present.set(node.slotKey, node);
      else node.remove();
    }
    let next = parent.firstChild;
    for (const [key, child] of wanted) {
      const isText = typeof child === "string";
      const node = present.get(key) ?? (isText ? document.createTextNode("") : document.createElement(child[0]));
      node.slotKey = key;
      if (!isText) patch(node, child);
      else if (node.data !== child) node.data = child;
      if (node === next) next = next.nextSibling;
      else parent.insertBefore(node, next);
    }
  }

  const root = document.createElement("div");
  root.className = "root";
  el.append(root);

  function show() {
    if (!model.view) return;
    const view = JSON.parse(model.view);
    seen = view.seen[page] ?? 0;
    patchChildren(root, [view.tree]);
  }

  root.addEventListener("input", ({ target }) => {
    if (!("acts" in target.dataset)) return;
    send(target.dataset.key, target.type === "checkbox" ? String(target.checked) : target.value);
    target.sentAt = sent;
    target.isBeingTyped = isTyped(target);
  });
  root.addEventListener("focusout", ({ target }) => {
    target.isBeingTyped = false;
    if (isControl(target)) showValue(target);
  });
  root.addEventListener("focusin", ({ target }) => {
    const watcher = target.closest("div[data-acts]");
    if (watcher) send(watcher.dataset.key, "");
  });
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.copies) navigator.clipboard?.writeText(button.dataset.copies);
    else if (button && "acts" in button.dataset) send(button.dataset.key, "");
  });
  window.addEventListener("beforeunload", (event) => {
    if (root.querySelector("[data-unsaved]")) event.preventDefault();
  });

  model.on("view", show);
  show();
  send("", ""); // asks for the view again, since one that was sent while the page loaded is lost
}
