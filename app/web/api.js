// The server's OpenAI routes. Addresses are relative, so the page also works under a proxy's prefix.
import { recall, remember } from "./store.js";

let key = recall("sessionStorage", "key", "");

// Resolves to whether a key was given.
function askForKey() {
  const dialog = document.getElementById("key");
  const form = dialog.querySelector("form");
  document.getElementById("key-note").textContent = key
    ? "The server refused that key."
    : "It is the one given to hearth serve. This tab keeps it until it is closed.";
  form.reset();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (dialog.returnValue) remember("sessionStorage", "key", (key = form.elements.key.value.trim()));
      resolve(Boolean(dialog.returnValue));
    };
  });
}

// A header is bytes, and fetch refuses a character that is not one.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function call(path, settings = {}) {
  const headers = { ...settings.headers, ...(key && { Authorization: `Bearer ${asBytes(key)}` }) };
  const response = await fetch(path, { ...settings, headers }).catch(() => {
    throw new Error("The server cannot be reached. Is hearth serve still running?");
  });
  if (response.ok) return response;
  if (response.status === 401 && (await askForKey())) return call(path, settings);
  const body = await response.json().catch(() => null);
  throw new Error(body?.error?.message ?? `The server answered with status ${response.status}.`);
}

export async function chatModels() {
  const { data } = await (await call("v1/models")).json();
  return data.filter((model) => model.tasks?.includes("generate") ?? true).map((model) => model.id);
}

async function* chunksOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("The connection was lost before the answer ended.");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const data = line.slice("data:".length).trim();
      if (data === "[DONE]") return;
      const chunk = JSON.parse(data);
      if (chunk.error) throw new Error(chunk.error.message);
      yield chunk;
    }
  }
}

export async function streamChat(request, signal) {
  const body = JSON.stringify({ ...request, stream: true, stream_options: { include_usage: true } });
  const headers = { "Content-Type": "application/json" };
  const response = await call("v1/chat/completions", { method: "POST", headers, body, signal });
  return { source: response.headers.get("X-Hearth-Source"), chunks: chunksOf(response) };
}
