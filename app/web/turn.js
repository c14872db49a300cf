// How a turn looks. A turn has a role and content. An answer also has a model, and once they are known its reasoning,
// source, tokens, speed, ending and error.
import { copyButton, element } from "./dom.js";
import { showMarkdown } from "./markdown.js";

const ENDINGS = { length: "Cut at the token limit", stopped: "Stopped" };

export function questionNode(turn) {
  return element("article", { className: "user", dir: "auto", ariaLabel: "You" }, [turn.content]);
}

// Returns the node, and a function that brings it up to date with the turn.
export function answerView(turn, answerAgain) {
  const reasoning = element("div");
  const thoughts = element("details", {}, [element("summary", {}, ["Reasoning"]), reasoning]);
  const text = element("div", { className: "markdown", dir: "auto" });
  const problem = element("p", { className: "problem" });
  const [source, model, speed, tokens, ending] = ["source", "model", "speed", "tokens", "ending"].map((className) =>
    element("span", { className }),
  );
  const copy = copyButton(() => turn.content);
  const again = element("button", { className: "small again", onclick: answerAgain }, ["Try again"]);
  const actions = element("div", { className: "actions" }, [copy, again]);
  const facts = element("div", { className: "facts" }, [source, model, speed, tokens, ending, actions]);
  const node = element("article", { className: "assistant", ariaLabel: "Answer" }, [thoughts, text, problem, facts]);

  function update() {
    node.ariaBusy = String(!turn.ending);
    thoughts.hidden = !turn.reasoning;
    reasoning.textContent = turn.reasoning ?? "";
    showMarkdown(text, turn.content);
    problem.textContent = turn.error ?? "";
    source.textContent = turn.source ?? "";
    source.classList.toggle("local", turn.source === "local");
    model.textContent = turn.source === "local" ? turn.model.split("/").findLast(Boolean) : "";
    speed.textContent = turn.speed ? `${turn.speed.toFixed(1)} tokens/s` : "";
    tokens.textContent = turn.tokens ? `${turn.tokens} ${turn.tokens === 1 ? "token" : "tokens"}` : "";
    ending.textContent = ENDINGS[turn.ending] ?? "";
    copy.hidden = !turn.content;
  }
  update();
  return { node, update };
}
