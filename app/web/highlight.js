// Colours code by what most languages share. It parses none of them.
import { element } from "./dom.js";

const KEYWORDS = new Set(
  `and as async await break case catch class const continue def default do elif else enum except export extends false
  False finally fn for from func function if impl import in interface is lambda let match new nil None not null or
  package private pub public raise return static struct switch this throw true True try type typedef use var void while
  with yield`.split(/\s+/),
);
const HASH_COMMENTS = /^(python|py|bash|sh|shell|zsh|ruby|rb|perl|r|yaml|yml|toml|dockerfile|makefile|cmake)$/i;
const SLASH_COMMENTS =
  /^(c|h|cpp|c\+\+|cs|csharp|java|javascript|js|jsx|typescript|ts|tsx|json|go|rust|swift|kotlin|php)$/i;
const REST = /(?<string>"""[^]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*')|(?<number>\b\d[\w.]*)|\w+/.source;

function patternFor(language) {
  if (HASH_COMMENTS.test(language)) return new RegExp(`(?<comment>(?<!\\S)#.*)|${REST}`, "g");
  if (SLASH_COMMENTS.test(language)) return new RegExp(`(?<comment>//.*|/\\*[^]*?(?:\\*/|$))|${REST}`, "g");
  return null;
}

export function highlight(code, language) {
  const pattern = patternFor(language);
  const nodes = [];
  let done = 0;
  for (const match of pattern ? code.matchAll(pattern) : []) {
    const kind = KEYWORDS.has(match[0]) ? "keyword" : Object.keys(match.groups).find((name) => match.groups[name]);
    if (!kind) continue;
    nodes.push(code.slice(done, match.index), element("span", { className: kind }, [match[0]]));
    done = match.index + match[0].length;
  }
  return [...nodes, code.slice(done)];
}
