// As much of the libraries in assets/vendor as the page uses.

interface FormulaToken {
  type: string;
  raw: string;
  tex: string;
  isDisplay: boolean;
}

interface MarkedExtension {
  name: string;
  level: "block" | "inline";
  start(source: string): number | undefined;
  tokenizer(this: { lexer: { options: { dialect: Dialect } } }, source: string): FormulaToken | undefined;
  renderer(token: FormulaToken): string;
}

/** A model's free writing, or fovea's Markdown of a page, in which all that is only text is escaped. */
type Dialect = "chat" | "document";

declare const marked: {
  use(options: { extensions?: MarkedExtension[]; tokenizer?: object; renderer?: object }): void;
  parse(markdown: string, options: object): string;
};

declare const DOMPurify: {
  sanitize(html: string, options: { RETURN_DOM_FRAGMENT: true; [name: string]: unknown }): DocumentFragment;
};

interface KatexNode {
  attributes?: Record<string, string>;
  children?: KatexNode[];
  toNode(): HTMLElement;
}

declare const katex: {
  __renderToDomTree(tex: string, options: object): KatexNode;
};
