// The features that a script uses. Acorn judges its syntax, and TypeScript says whose each name is.

import data from "@mdn/browser-compat-data/forLegacyNode";
import { parse } from "acorn";
import ts from "typescript";

const OWNERS = { ...data.api, ...data.javascript.builtins.Intl, ...data.javascript.builtins };
const GLOBALS = { ...data.api.Window, ...OWNERS };

/** Acorn stops at the first thing that this edition of ECMAScript lacks. */
export function syntaxFault(text, { edition }) {
  try {
    parse(text, { ecmaVersion: edition, sourceType: edition > 5 ? "module" : "script" });
    return null;
  } catch (error) {
    if (!error.loc) throw error;
    return { line: error.loc.line, words: `is not ES${edition}: ${error.message}` };
  }
}

function methodsIn(source) {
  const members = source.statements.filter(ts.isClassDeclaration).flatMap((each) => [...each.members]);
  return members.filter(ts.isMethodDeclaration).map((method) => method.name.text);
}

/** Gives a function from one of these paths to its uses, each with its entries in the data. */
export function scriptReader(paths) {
  const options = { allowJs: true, target: ts.ScriptTarget.ESNext, types: [] };
  const program = ts.createProgram(paths, { ...options, moduleDetection: ts.ModuleDetectionKind.Force });
  const checker = program.getTypeChecker();
  const ourNames = new Set(paths.flatMap((path) => methodsIn(program.getSourceFile(path))));
  const isOurs = (symbol) => symbol?.declarations?.every((each) => paths.includes(each.getSourceFile().fileName));

  function typeNames(type) {
    if (type.isUnionOrIntersection()) return type.types.flatMap(typeNames);
    const own = checker.getApparentType(type);
    const bases = (own.target ?? own).getBaseTypes() ?? [];
    return [own.symbol?.name.replace(/^Readonly|Constructor$/, ""), ...bases.flatMap(typeNames)];
  }

  function member(type, name, { isCalled }) {
    const owners = typeNames(type);
    if (owners.includes("CSSStyleDeclaration")) {
      const property = data.css.properties[name.replace(/[A-Z]/g, (big) => `-${big.toLowerCase()}`)];
      if (property) return [property];
    }
    const among = (all) => all.flatMap((owner) => [owner?.[name], owner?.[`${name}_static`]]).filter(Boolean);
    const found = among(owners.map((owner) => OWNERS[owner]));
    if (found.length) return found;
    if (owners.includes("Window")) return among([GLOBALS]);
    // With no type to go by, a method is as old as the oldest of that name.
    return isCalled && !ourNames.has(name) ? among(Object.values(OWNERS)) : [];
  }

  function entriesOf(node) {
    const { parent } = node;
    if (ts.isPropertyAccessExpression(node)) {
      if (isOurs(checker.getSymbolAtLocation(node))) return [];
      const [owner, name] = [node.expression.getText(), node.name.text];
      const asStatic = OWNERS[owner]?.[`${name}_static`] ?? OWNERS[owner]?.[name];
      if (asStatic) return [asStatic];
      const isCalled = ts.isCallExpression(parent) && parent.expression === node;
      return member(checker.getTypeAtLocation(node.expression), name, { isCalled });
    }
    if (ts.isBindingElement(node) && ts.isObjectBindingPattern(parent)) {
      return member(checker.getTypeAtLocation(parent), (node.propertyName ?? node.name).getText(), {});
    }
    if (ts.isIdentifier(node) && parent.name !== node && Object.hasOwn(GLOBALS, node.text)) {
      return isOurs(checker.getSymbolAtLocation(node)) ? [] : [GLOBALS[node.text]];
    }
    return [];
  }

  return (path) => {
    const [source, uses] = [program.getSourceFile(path), []];
    (function visit(node) {
      const entries = entriesOf(node).filter((entry) => entry.__compat);
      if (entries.length) {
        const line = source.getLineAndCharacterOfPosition(node.end).line + 1;
        uses.push({ line, name: node.getText().split("\n").pop().trim(), entries });
      }
      ts.forEachChild(node, visit);
    })(source);
    return uses;
  };
}
