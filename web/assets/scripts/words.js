// Formats numbers and error messages.

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * The server's messages are phrases; this makes a sentence of one.
 * @param {string} phrase
 */
export function sentence(phrase) {
  // A first word such as a file's or a field's name keeps its case.
  return phrase.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()).replace(/[^.?!]$/, "$&.");
}

/** @param {unknown} error */
export function causeOf(error) {
  if (error instanceof DOMException && error.name === "QuotaExceededError") return "Its storage is full.";
  return sentence(error instanceof Error ? error.message : String(error));
}
