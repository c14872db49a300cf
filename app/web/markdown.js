// The blocks of Markdown that models write. HTML stays text, and an unfinished block shows as far as it goes.
import { copyButton, element } from "./dom.js";
import { highlight } from "./highlight.js";
import { inline } from "./inline.js";

const DEEPEST = 12;
const FENCE = /^( *)(`{3,}(?!.*`)|~{3,}) *(\S*)/;
const HEADING = /^ {0,3}(#{1,6}) +(.*)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;

const indentOf = (line) => line.search(/[^ ]|$/);
const outdent = (line, width) => line.slice(Math.min(width, indentOf(line)));
const isBlank = (line) => !line.trim();

// The first line from `at` on that fails the test, or the end.
function endOf(lines, at, test) {
  while (at < lines.length && test(lines[at], at)) at++;
  return at;
}

// Each reader returns the block that starts at lines[at] and the index after it.

function readCode(lines, at) {
  const [, indent, fence, language] = FENCE.exec(lines[at]);
  const closes = (line) => line.trim().startsWith(fence) && /^(`+|~+)$/.test(line.trim());
  const end = endOf(lines, at + 1, (line) => !closes(line));
  const code = lines.slice(at + 1, end).map((line) => outdent(line, indent.length)).join("\n");
  const caption = element("figcaption", {}, [element("span", {}, [language]), copyButton(() => code)]);
  const body = element("pre", {}, [element("code", {}, highlight(code, language))]);
  return [element("figure", { dir: "ltr" }, [caption, body]), end + 1];
}

function readHeading(lines, at) {
  const [, marks, text] = HEADING.exec(lines[at]);
  return [element(`h${marks.length}`, {}, inline(text.trim())), at + 1];
}

function readQuote(lines, at, depth) {
  const end = endOf(lines, at, (line) => QUOTE.test(line));
  const inside = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return [element("blockquote", {}, blocks(inside, depth + 1)), end];
}

function readList(lines, at, depth) {
  const [, indent, number] = ITEM.exec(lines[at]);
  const list = number ? element("ol", { start: Number(number) }) : element("ul");
  for (let item; (item = ITEM.exec(lines[at] ?? "")) && !item[2] === !number && !RULE.test(lines[at]); ) {
    const end = endOf(lines, at + 1, (line) => isBlank(line) || indentOf(line) >= indent.length + 2);
    const rest = lines.slice(at + 1, end).map((line) => outdent(line, item[0].length));
    list.append(element("li", {}, blocks([lines[at].slice(item[0].length), ...rest], depth + 1)));
    at = end;
  }
  return [list, at];
}

function cellsOf(line) {
  const cells = line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
  return cells.map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function startsTable(line, next = "") {
  return line.includes("|") && next.includes("|") && cellsOf(next).every((cell) => /^:?-+:?$/.test(cell));
}

function readTable(lines, at) {
  const sides = cellsOf(lines[at + 1]).map((cell) => (/^:.*:$/.test(cell) ? "center" : /:$/.test(cell) ? "right" : ""));
  const row = (tag, line) =>
    element("tr", {}, cellsOf(line).map((cell, i) => element(tag, { className: sides[i] ?? "" }, inline(cell))));
  const end = endOf(lines, at + 2, (line) => line.includes("|"));
  const head = element("thead", {}, [row("th", lines[at])]);
  const body = element("tbody", {}, lines.slice(at + 2, end).map((line) => row("td", line)));
  return [element("div", { className: "table" }, [element("table", {}, [head, body])]), end];
}

function readerAt(lines, at, depth) {
  const line = lines[at];
  if (FENCE.test(line)) return readCode;
  if (HEADING.test(line)) return readHeading;
  if (RULE.test(line)) return () => [element("hr"), at + 1];
  if (depth < DEEPEST && QUOTE.test(line)) return readQuote;
  if (depth < DEEPEST && ITEM.test(line)) return readList;
  return startsTable(line, lines[at + 1]) ? readTable : readParagraph;
}

function readParagraph(lines, at, depth) {
  const end = endOf(lines, at + 1, (line, i) => !isBlank(line) && readerAt(lines, i, depth) === readParagraph);
  return [element("p", {}, inline(lines.slice(at, end).join("\n").trim())), end];
}

function blocks(lines, depth) {
  const nodes = [];
  for (let at = 0, node; (at = endOf(lines, at, isBlank)) < lines.length; nodes.push(node))
    [node, at] = readerAt(lines, at, depth)(lines, at, depth);
  return nodes;
}

// Blocks that have not changed stay, and with them the reader's selection and scrolling.
export function showMarkdown(container, text) {
  const fresh = blocks(text.split(/\r?\n/), 0);
  const shown = [...container.children];
  fresh.forEach((node, i) => {
    if (!shown[i]) container.append(node);
    else if (!node.isEqualNode(shown[i])) shown[i].replaceWith(node);
  });
  for (const node of shown.slice(fresh.length)) node.remove();
}
