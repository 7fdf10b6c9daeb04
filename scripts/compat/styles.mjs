// The features that a style sheet uses. What is under @supports is left out: it asks first.

import data from "@mdn/browser-compat-data/forLegacyNode";
import { parse, walk } from "css-tree";

const { properties, selectors, types, "at-rules": atRules } = data.css;
// Units that are as old as CSS's own lengths, times and angles, and so have no entry.
const PLAIN_UNITS = ["px", "pt", "mm", "cm", "in", "s", "ms", "deg"];
const FUNCTIONS = {
  ...types["transform-function"], ...types["filter-function"], ...types["easing-function"],
  ...types.gradient, ...types.color, ...types,
};

function unit(name) {
  if (/^cq/.test(name)) return types.length.container_query_length_units;
  const size = { d: "dynamic", l: "large", s: "small" }[name.match(/^([dls])v/)?.[1]];
  if (size) return types.length[`viewport_percentage_units_${size}`];
  return PLAIN_UNITS.includes(name) ? types.length : types.length[name];
}

/** A gap came to grids long before it came to flex boxes. */
function property(name, block) {
  const isGrid = block?.children.some(
    (each) => each.property === "display" && /grid$/.test(each.value.children.first.name),
  );
  return (!isGrid && properties[name]?.flex_context) || properties[name];
}

/** A name and its entry, which is undefined if the data lacks it. Null if there is nothing to ask. */
function featureOf(node, { declaration, block, rule }) {
  switch (node.type) {
    case "Declaration":
      if (node.property.startsWith("--")) return [node.property, properties["custom-property"]];
      return [node.property, property(node.property, block)];
    case "Identifier": {
      const keyword = properties[declaration?.property]?.[node.name] ?? types.global_keywords[node.name];
      return keyword ? [node.name, keyword] : null;
    }
    case "Dimension":
      return [node.unit, unit(node.unit)];
    case "Function":
      return [`${node.name}()`, FUNCTIONS[node.name]];
    case "PseudoClassSelector":
    case "PseudoElementSelector":
      return [`:${node.name}`, selectors[node.name]];
    case "Atrule":
      return [`@${node.name}`, atRules[node.name]];
    case "Feature":
      return [node.name, atRules.media[node.name.replace(/^(min|max)-/, "")]];
    case "FeatureRange":
      return ["a range in a media query", atRules.media.range_syntax];
    case "Rule":
      return rule ? ["a nested rule", selectors.nesting] : null;
    case "Raw":
      return [node.value, undefined];
    default:
      return null;
  }
}

export function usesInStyles(text) {
  const uses = [];
  walk(parse(text, { positions: true, parseCustomProperty: true }), function (node) {
    if (node.type === "Atrule" && node.name === "supports") return walk.skip;
    const [name, entry] = featureOf(node, this) ?? [];
    if (name) uses.push({ line: node.loc.start.line, name, entries: entry ? [entry] : [] });
  });
  return uses;
}
