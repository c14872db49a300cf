// Every node of the page is made here. A string among the children becomes a text node, so it is never read as HTML.
export function element(tag, properties, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}

// The clipboard's interface exists only on https and localhost, and a phone reaches the server by neither.
function copyBySelecting(text) {
  const focused = document.activeElement;
  const field = element("textarea", { value: text, readOnly: true });
  document.body.append(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  focused?.focus();
  return copied;
}

export function copyButton(getText) {
  const button = element("button", { className: "small" }, ["Copy"]);
  button.addEventListener("click", async () => {
    const text = getText();
    const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    button.textContent = copied || copyBySelecting(text) ? "Copied" : "Could not copy";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  return button;
}
