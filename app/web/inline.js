// Markdown within a line. Spans have a greatest length, so that a model repeating one mark cannot stall the page.
import { element } from "./dom.js";

const DEEPEST = 8;
const SPAN = new RegExp(
  [
    /\\(?<escaped>[!-\/:-@\[-`{-~])/,
    /(?<!`)(?<ticks>`{1,8})(?!`)(?<code>[^]{1,2000}?)(?<!`)\k<ticks>(?!`)/,
    /!?\[(?<label>[^\[\]\n]{1,500})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"\n]{0,200}")?\)/,
    /(?<address>\bhttps?:\/\/(?:[^\s<>()`]|\([^\s<>()]{0,200}\)){0,2000}(?:[\p{L}\p{N}\/=#]|\([^\s<>()]{0,200}\)))/u,
    /\*\*\*(?<both>[^\s*][^]{0,1000}?)(?<!\s)\*\*\*/,
    /\*\*(?<strong>[^\s*][^]{0,1000}?)(?<!\s)\*\*(?!\*)/,
    /~~(?<del>[^\s~][^]{0,1000}?)(?<!\s)~~/,
    /(?<![\p{L}\p{N}*_])(?<mark>[*_])(?<em>[^\s*_][^]{0,1000}?)(?<![\s*_])\k<mark>(?![\p{L}\p{N}*_])/u,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gu",
);

// Null unless the target is a whole http or https address.
function link(target, children) {
  if (!/^https?:\/\//i.test(target) || !URL.canParse(target)) return null;
  const href = new URL(target).href;
  return element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, children);
}

function span({ escaped, code, label, target, address, both, strong, del, em }, depth) {
  const inside = (text) => inline(text, depth + 1);
  if (escaped) return escaped;
  if (code) return element("code", {}, [code.replace(/^ (.+) $/, "$1")]);
  // An image becomes a link too: loading it would tell its host what the model wrote.
  if (label) return link(target, /https?:/i.test(label) ? [label] : inside(label));
  if (address) return link(address, [address]);
  if (both) return element("strong", {}, [element("em", {}, inside(both))]);
  return element(strong ? "strong" : del ? "del" : "em", {}, inside(strong ?? del ?? em));
}

export function inline(text, depth = 0) {
  const nodes = [];
  let done = 0;
  for (const match of depth < DEEPEST ? text.matchAll(SPAN) : []) {
    nodes.push(text.slice(done, match.index), span(match.groups, depth) ?? match[0]);
    done = match.index + match[0].length;
  }
  return [...nodes, text.slice(done)];
}
