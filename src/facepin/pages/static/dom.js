// Making elements. Names go in as text, never as markup.

export const $ = (id) => document.getElementById(id);

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// A button for a list of the class "rows".
export function row(name, note, onclick) {
  const button = element("button", { title: name, onclick });
  button.append(element("span"), element("small"));
  button.firstChild.append(element("bdi", { textContent: name }));
  button.lastChild.append(element("bdi", { textContent: note }));
  return button;
}

// Resolves to the value of the dialog's button that was chosen. Esc is no answer.
export async function ask(dialog) {
  dialog.returnValue = "";
  while (!dialog.returnValue) {
    dialog.showModal();
    await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  }
  return dialog.returnValue;
}
