// A marked extension that finds formulas. Each becomes a span that holds its TeX as text.

import { element } from "../dom.js";

const DISPLAY_DOLLARS = /^\$\$((?:\\[^]|[^\\`])+?)\$\$/;

/** @type {Record<Dialect, {display: RegExp[], inline: RegExp[]}>} */
const DELIMITERS = {
  chat: {
    display: [DISPLAY_DOLLARS, /^\\\[((?:\\[^]|[^\\`])+?)\\\]/],
    // Prices are text: no space lies just inside the dollars, and no digit follows them.
    inline: [/^\$(?!\s)((?:\\.|[^\\$`\n])*(?:\\.|[^\\$`\s]))\$(?!\d)/, /^\\\(((?:\\.|[^\\`\n])+?)\\\)/],
  },
  // Here \[ is an escaped bracket, and a price has \$.
  document: { display: [DISPLAY_DOLLARS], inline: [/^\$((?:\\.|[^\\$\n])+)\$/] },
};

/**
 * @param {string} source
 * @param {RegExp[]} patterns
 * @param {boolean} isDisplay
 * @returns {FormulaToken | undefined}
 */
function leadingFormula(source, patterns, isDisplay) {
  const match = patterns.map((pattern) => pattern.exec(source)).find(Boolean);
  return match ? { type: "formula", raw: match[0], tex: match[1].trim(), isDisplay } : undefined;
}

/** @param {FormulaToken} token */
function renderer({ tex, isDisplay }) {
  return element("span", { "data-formula": isDisplay ? "display" : "inline" }, tex).outerHTML;
}

/** @type {MarkedExtension[]} */
const extensions = [
  // As a block too, or a line of it that begins with + would be taken for a list.
  {
    name: "formula",
    level: "block",
    start: (source) => /\n(?:\$\$|\\\[) *\n/.exec(source)?.index,
    tokenizer(source) {
      const formula = leadingFormula(source, DELIMITERS[this.lexer.options.dialect].display, true);
      return formula && /^ *(?:\n|$)/.test(source.slice(formula.raw.length)) ? formula : undefined;
    },
    renderer,
  },
  {
    name: "formula",
    level: "inline",
    start: (source) => /\$|\\[([]/.exec(source)?.index,
    tokenizer(source) {
      const { display, inline } = DELIMITERS[this.lexer.options.dialect];
      return leadingFormula(source, display, true) ?? leadingFormula(source, inline, false);
    },
    renderer,
  },
];

/**
 * A line of = in a formula is not a heading's underline. `false` leaves the decision to marked.
 * @param {string} source
 */
function lheading(source) {
  return /^(?:.+\n)+?(?:\$\$|\\\[) *\n/.test(source) ? undefined : false;
}

export const FORMULA_SYNTAX = { extensions, tokenizer: { lheading } };
