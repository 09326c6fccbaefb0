// Finding and making elements. Strings always become text, never markup.

/**
 * An element of index.html.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`#${id} is not a ${type.name}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function svgElement(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} T
 * @param {T} made
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @param {string} name of a symbol in index.html, without its "icon-" */
export function icon(name) {
  const symbol = svgElement("use", { href: `#icon-${name}` });
  return svgElement("svg", { class: "icon", "aria-hidden": "true" }, symbol);
}

/**
 * @param {string} iconName
 * @param {string} label
 * @param {() => void} onClick
 */
export function iconButton(iconName, label, onClick) {
  const attributes = { type: "button", class: "quiet square small", "aria-label": label, title: label };
  const button = element("button", attributes, icon(iconName));
  button.addEventListener("click", onClick);
  return button;
}

/**
 * @param {"warning" | "error"} kind
 * @param {(Node | string)[]} content
 */
export function callout(kind, ...content) {
  return element("div", { class: `callout ${kind}` }, icon("warning"), element("p", {}, ...content));
}

/**
 * @param {"warning" | "error"} kind
 * @param {string} summary
 * @param {Node} content
 */
export function foldedCallout(kind, summary, content) {
  const line = element("summary", {}, icon("warning"), element("span", {}, summary), icon("unfold"));
  return element("details", { class: `callout ${kind}` }, line, content);
}

/** A labelled bar, which has no value until a total is known. */
export function progressLine() {
  const label = element("span");
  const bar = element("progress");
  return {
    root: element("label", { class: "progress-line" }, label, bar),
    /** @param {string} text */
    show(text, done = 0, total = 0) {
      label.textContent = text;
      if (total > 0) bar.value = done / total;
      else bar.removeAttribute("value");
    },
  };
}
