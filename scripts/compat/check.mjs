// Holds the player to its oldest Chromium, by MDN's compatibility data.
// Usage: node scripts/compat/check.mjs [FILE...]
// A line that asks before it uses something newer says so in a comment: `// compat: REASON`.

import { readdirSync, readFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import data from "@mdn/browser-compat-data/forLegacyNode";

import { scriptReader, syntaxFault } from "./scripts.mjs";
import { usesInStyles } from "./styles.mjs";

const at = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const read = (path) => readFileSync(path, "utf8");
const filesIn = (folder) => readdirSync(at(folder)).map((name) => at(`${folder}/${name}`));

const OLDEST = Number(read(at("delivery/receiver/models/screens.py")).match(/^OLDEST_CHROMIUM = (\d+)/m)[1]);
const PLAYER = { chromium: OLDEST, edition: 2019 }; // The last edition that it has whole.
const NOTICE = { chromium: 30, edition: 5 }; // Android 4.4's.
const START = at("delivery/receiver/static/player/start.js");
const FILES = [
  ...filesIn("delivery/receiver/static/player").filter((path) => /\.(js|css)$/.test(path)),
  at("templates/player/worker.js"),
  at("portal/static/keiji/frame.css"),
];
const CONTROLS = filesIn("scripts/compat/too-new");

/** The version since which Chromium has had it, with no prefix, flag or other name. */
function since(entry) {
  const plain = [entry.__compat.support.chrome].flat().filter(
    (each) => each.version_added && !(each.prefix || each.flags || each.alternative_name),
  );
  if (plain.every((each) => each.version_removed)) return Infinity;
  return Math.min(...plain.map((each) => Number(each.version_added.replace("≤", "")) || Infinity));
}

function faultsIn(path, usesInScript) {
  const [text, limits] = [read(path), path === START ? NOTICE : PLAYER];
  const [lines, isScript] = [text.split("\n"), path.endsWith(".js")];
  const faults = (isScript ? usesInScript(path) : usesInStyles(text)).flatMap(({ line, name, entries }) => {
    const version = Math.min(...entries.map(since));
    if (version <= limits.chromium || lines[line - 1].includes("// compat: ")) return [];
    const words = version < Infinity ? `needs Chromium ${version}` : "is in no Chromium that the data knows";
    return [{ line, words: `${name} ${words}` }];
  });
  return [isScript && syntaxFault(text, limits), ...faults].filter(Boolean);
}

/** Every line of a control is too new. One that passes shows that this check has gone blind. */
function missesIn(path, usesInScript) {
  const found = faultsIn(path, usesInScript).map(({ line }) => line);
  const isCaught = (text, line) =>
    path.endsWith("syntax.js") ? syntaxFault(text, PLAYER) : found.includes(line);
  return read(path).trimEnd().split("\n").flatMap((text, index) =>
    isCaught(text, index + 1) ? [] : [{ line: index + 1, words: "is too new, and was not noticed" }],
  );
}

const named = process.argv.slice(2).map((path) => resolve(path));
const files = named.length ? named : FILES;
const usesInScript = scriptReader([...files, ...CONTROLS].filter((path) => path.endsWith(".js")));
const report = (find) => (path) =>
  find(path, usesInScript).map(({ line, words }) => `${relative(".", path)}:${line}: ${words}`);
const complaints = [...files.flatMap(report(faultsIn)), ...CONTROLS.flatMap(report(missesIn))];
if (since(data.css.types.min) !== OLDEST) {
  complaints.push(`start.js asks for min(), which does not tell Chromium ${OLDEST} from the one before.`);
}

console.log(complaints.join("\n") || `${files.length} files need nothing after Chromium ${OLDEST}.`);
process.exitCode = complaints.length ? 1 : 0;
