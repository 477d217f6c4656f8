// Building elements. A string only ever becomes a text node, and the page's policy forbids parsing one as markup.
import { stateName, t } from "./language.js";

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function dress(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), (event) => attempt(() => value(event)));
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

/** h("tag.class", {attributes}, ...children). Children that are false, null or empty are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

/** Replace the children. The keyboard's focus passes to the new element with the same data-key. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  const fragment = new DocumentFragment();
  for (const child of nodes(children)) fragment.append(child);
  element.replaceChildren(fragment);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
  return element;
}

export function notify(text, kind = "good") {
  const notice = h(`div.notice.${kind}`, { role: kind === "bad" ? "alert" : "status" }, text);
  fill(document.getElementById("notices"), notice);
  setTimeout(() => notice.remove(), kind === "bad" ? 12000 : 4000);
}

/** Run an action, and show what goes wrong. Leaving a page aborts its actions, which is no fault. */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") notify(error.message, "bad");
  }
}

/** A button that ignores further presses until its action has ended, and yet keeps the focus. */
export function button(selector, label, action, attributes = {}) {
  const onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } finally {
      element.ariaBusy = null;
    }
  };
  const element = h(`button${selector}`, { type: "button", onclick, ...attributes }, label);
  return element;
}

export function fileButton(selector, label, onFile, attributes = {}) {
  const onchange = () => {
    const [file] = input.files;
    input.value = "";
    return file && onFile(file);
  };
  const input = h("input.unseen", { type: "file", onchange, ...attributes });
  return h(`label.button${selector}`, input, label);
}

export const field = (label, control, hint) => h("div.field", h("label", h("span", label), control), hint && h("small", hint));

export const select = (options, attributes = {}) =>
  h("select", attributes, options.map(([value, label = value]) => h("option", { value }, label)));

export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

export const heading = (title, about, ...actions) =>
  h("div.heading", h("div", h("h1", title), about && h("p.quiet", about)), h("div.row", actions));

export const badge = (state) => h(`span.badge.${state}`, stateName(state));

export const empty = (text) => h("p.empty", text);

export const working = (text, fraction) => h("div.working", h("progress", { value: fraction, "aria-label": text }), h("span", text));

/** `columns` are [heading, cell of a row, class]. On a phone each row becomes a card, labelled by the headings. */
export function table(columns, rows) {
  const cell = (row, [label, content, kind]) => h("td", { class: kind, "data-label": label }, content(row));
  return h("table",
    h("thead", h("tr", columns.map(([label, , kind]) => h("th", { scope: "col", class: kind }, label || h("span.unseen", t("Actions")))))),
    h("tbody", rows.map((row) => h("tr", columns.map((column) => cell(row, column))))));
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
}
