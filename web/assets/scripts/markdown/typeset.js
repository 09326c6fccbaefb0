// Formulas, by KaTeX.

import { element } from "../dom.js";

/**
 * KaTeX gives a few nodes, such as the arrow of \vec, a style attribute, which the content security policy
 * forbids. The same style may be set through the DOM.
 * @param {KatexNode} node
 */
function setStylesAside(node) {
  if (node.attributes?.style) {
    node.attributes["data-style"] = node.attributes.style;
    delete node.attributes.style;
  }
  node.children?.forEach(setStylesAside);
}

/**
 * TeX that is faulty stays visible as code.
 * @param {string} tex
 * @param {boolean} displayMode
 */
export function typeset(tex, displayMode) {
  try {
    const tree = katex.__renderToDomTree(tex, { displayMode, trust: false, strict: "ignore", maxSize: 20 });
    setStylesAside(tree);
    const formula = tree.toNode();
    for (const node of /** @type {NodeListOf<HTMLElement>} */ (formula.querySelectorAll("[data-style]"))) {
      node.style.cssText = node.getAttribute("data-style") ?? "";
    }
    return formula;
  } catch {
    return element("code", {}, tex);
  }
}
