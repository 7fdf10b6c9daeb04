// For a page that filters its own rows. The spellings are the server's, from `#spellings`.
// Gives a function that says whether a text has every word that was typed.
function matcherOf(typed) {
  const { pieces, patterns, gap } = JSON.parse(document.getElementById("spellings").textContent);
  const patternOf = (piece) => patterns[piece] ?? `\\u{${piece.codePointAt(0).toString(16)}}`;
  const words = typed
    .normalize("NFKC")
    .split(/\s+/)
    .map((word) => word.replace(new RegExp(gap, "gu"), "").match(new RegExp(pieces, "gu")) ?? [])
    .map((word) => new RegExp(word.map(patternOf).join(" ").replaceAll(" ", gap), "iu"));
  return (text) => words.every((word) => word.test(text.normalize("NFKC")));
}
