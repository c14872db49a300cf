// The settings dialog. Its number fields are named as the request names them.
import { recall, remember } from "./store.js";

const dialog = document.getElementById("settings");
const form = dialog.querySelector("form");
const fields = [...form.querySelectorAll("[name]")];
const saved = recall("localStorage", "settings", {});

function show() {
  for (const field of fields) field.value = saved[field.name] ?? field.value;
  document.documentElement.dataset.theme = form.elements.theme.value;
}

// A field that is out of range keeps its last good value.
function save() {
  for (const field of fields) if (field.validity.valid) saved[field.name] = field.value;
  remember("localStorage", "settings", saved);
  document.documentElement.dataset.theme = saved.theme;
}

export function systemMessages() {
  return saved.system.trim() ? [{ role: "system", content: saved.system }] : [];
}

export function sampling() {
  const given = fields.filter((field) => field.type === "number" && saved[field.name] !== "");
  return Object.fromEntries(given.map((field) => [field.name, Number(saved[field.name])]));
}

document.getElementById("open-settings").addEventListener("click", () => dialog.showModal());
form.addEventListener("input", save);
// The fields are reset only after the event.
form.addEventListener("reset", () => setTimeout(save));
dialog.addEventListener("close", show);
show();
save();
