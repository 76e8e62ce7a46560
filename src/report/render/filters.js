// What a filter of a table means.

const NUMBER = /(-?[\d,]*\.?\d+)(?:(?:e|\s*×\s*10\^?)([-+]?\d+))?\s*(ms)?/i;

/** The number in "≥ 1,200 ms", "1.5 × 10−7" or "<0.01%", in seconds or percent, or null. */
function numberIn(text) {
  if (text === "unbounded") return Number.MAX_VALUE;
  const found = NUMBER.exec(text.replaceAll("−", "-"));
  if (!found) return null;
  const [, digits, exponent = 0, inMilliseconds] = found;
  // As one literal, so that "29 ms" is exactly 0.029.
  const number = Number(`${digits.replaceAll(",", "")}e${Number(exponent) - (inMilliseconds ? 3 : 0)}`);
  return text.startsWith("<") ? number / 2 : number;
}

/** The names and numbers in a text. A number loses its commas. */
function wordsIn(text) {
  return text.toLowerCase().replace(/(?<=\d),(?=\d{3})/g, "").split(/[\s,;]+/).filter(Boolean);
}

/** A test for those of `items` that hold each word. The closest kind of match that any of them has counts. */
function wordMatcher(filter, items) {
  const wordsOf = (item) => (item.words ??= wordsIn(item.text));
  const tests = wordsIn(filter).map((word) => {
    const isWholeIn = (item) => wordsOf(item).includes(word);
    const isPartIn = (item) => wordsOf(item).some((own) => own.split(/[-/.=]/).includes(word));
    const isAnywhereIn = (item) => wordsOf(item).some((own) => own.includes(word));
    return [isWholeIn, isPartIn].find((passes) => items.some(passes)) ?? isAnywhereIn;
  });
  return (item) => tests.every((passes) => passes(item));
}

/** A test for cells of numbers: a comparison such as ">5" or "≤ 20 ms", or what a cell shows. */
function numberMatcher(filter) {
  const written = filter.trim().replace("≤", "<=").replace("≥", ">=");
  const [, operator = "=", operand] = /^([<>]=?|=)?\s*(.*)/.exec(written);
  const limit = numberIn(operand);
  // An operator alone is still being typed.
  if (limit === null) return ({ text }) => text.includes(operand);
  const sign = (value) => (value < limit ? "<" : value > limit ? ">" : "=");
  // So "20" finds "20 ms".
  const isPrinted = (text) => operator === "=" && wordsIn(text)[0] === wordsIn(operand).join(" ");
  return ({ text, value }) => value !== null && (operator.includes(sign(value)) || isPrinted(text));
}
