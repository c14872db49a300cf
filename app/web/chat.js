// The conversation: what is sent, what is kept, and the keys and buttons that drive it.
import { chatModels, streamChat } from "./api.js";
import { element } from "./dom.js";
import { sampling, systemMessages } from "./settings.js";
import { recall, remember } from "./store.js";
import { answerView, questionNode } from "./turn.js";

const byId = (id) => document.getElementById(id);
const [model, prompt, scroller, transcript] = ["model", "prompt", "scroller", "transcript"].map(byId);
const turns = recall("sessionStorage", "turns", []);
let running = null; // the AbortController of the answer that is arriving

function keepTurns() {
  remember("sessionStorage", "turns", turns.map((turn) => ({ ...turn, ending: turn.ending ?? "stopped" })));
}

function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

// Follows a growing answer, unless the reader has scrolled away from its end.
function follow(change) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  change();
  if (atEnd) scrollToEnd();
}

// A question that got no text is left out with its answer: many templates insist that the roles alternate, and a
// message that was too long would otherwise spoil every later one.
function messages() {
  const answered = turns.filter((turn, i) => (turn.role === "user" ? (turns[i + 1] ?? turn) : turn).content);
  return [...systemMessages(), ...answered.map(({ role, content }) => ({ role, content }))];
}

// Fills the turn as the chunks come, and returns the finish reason. Until the usage arrives, a chunk counts as a token.
async function receive(turn, chunks, changed) {
  let first, last, reason;
  for await (const chunk of chunks) {
    const { delta, finish_reason } = chunk.choices?.[0] ?? {};
    if (delta?.content || delta?.reasoning_content) {
      last = performance.now();
      first ??= last;
      turn.content += delta.content ?? "";
      turn.reasoning += delta.reasoning_content ?? "";
      turn.tokens++;
    }
    turn.tokens = chunk.usage?.completion_tokens ?? turn.tokens;
    // Tokens that arrive in one burst say nothing about the model's speed.
    if (last - first > 20) turn.speed = ((turn.tokens - 1) * 1000) / (last - first);
    reason = finish_reason ?? reason;
    changed();
  }
  return reason ?? "stop";
}

function setRunning(controller) {
  running = controller;
  const hadFocus = [byId("send"), byId("stop")].includes(document.activeElement);
  byId("send").hidden = Boolean(running);
  byId("stop").hidden = !running;
  if (hadFocus) byId(running ? "stop" : "send").focus();
}

async function answer() {
  const request = { model: model.value, messages: messages(), ...sampling() };
  const turn = { role: "assistant", model: model.value, content: "", reasoning: "", tokens: 0 };
  const view = answerView(turn, answerAgain);
  let frame = 0;
  const draw = () => {
    frame = 0;
    follow(view.update);
  };
  turns.push(turn);
  transcript.append(view.node);
  scrollToEnd();
  setRunning(new AbortController());
  try {
    const { source, chunks } = await streamChat(request, running.signal);
    turn.source = source;
    turn.ending = await receive(turn, chunks, () => (frame ||= requestAnimationFrame(draw)));
  } catch (error) {
    Object.assign(turn, running.signal.aborted ? { ending: "stopped" } : { ending: "failed", error: error.message });
  }
  setRunning(null);
  draw();
  keepTurns();
  byId("spoken").textContent = turn.error ?? turn.content;
}

function answerAgain() {
  turns.pop();
  transcript.lastChild.remove();
  answer();
}

function fitPrompt() {
  prompt.style.height = "auto";
  prompt.style.height = `${prompt.scrollHeight}px`;
}

async function loadModels() {
  try {
    const ids = await chatModels();
    const last = recall("localStorage", "model");
    model.replaceChildren(...ids.map((id) => element("option", { value: id, selected: id === last }, [id])));
    byId("problem").textContent = ids.length ? "" : "None of this server's models can chat.";
  } catch (error) {
    byId("problem").textContent = error.message;
  }
}

async function send(event) {
  event.preventDefault();
  if (!model.value) await loadModels();
  if (running || !model.value || !prompt.value.trim()) return;
  turns.push({ role: "user", content: prompt.value });
  transcript.append(questionNode(turns.at(-1)));
  prompt.value = "";
  fitPrompt();
  answer();
}

function newChat() {
  running?.abort();
  turns.length = 0;
  keepTurns();
  transcript.replaceChildren();
  prompt.focus();
}

// A phone's keyboard has no Shift+Enter, so there Enter adds a line. An input method uses Enter to accept a word.
function sendOnEnter(event) {
  const sends = event.ctrlKey || event.metaKey || !(event.shiftKey || matchMedia("(pointer: coarse)").matches);
  if (event.key === "Enter" && sends && !event.isComposing) send(event);
}

byId("composer").addEventListener("submit", send);
byId("stop").addEventListener("click", () => running?.abort());
byId("new-chat").addEventListener("click", newChat);
model.addEventListener("change", () => remember("localStorage", "model", model.value));
prompt.addEventListener("input", fitPrompt);
prompt.addEventListener("keydown", sendOnEnter);
addEventListener("pagehide", keepTurns);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !document.querySelector("dialog[open]")) running?.abort();
});

for (const turn of turns)
  transcript.append(turn.role === "user" ? questionNode(turn) : answerView(turn, answerAgain).node);
scrollToEnd();
loadModels();
