// Whatever comes from the server enters the page as a text node or an attribute's value, never as markup.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function control(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new TypeError(`the page has no ${type.name} #${id}`);
}

/** @param {string} id */
export const part = (id) => control(id, HTMLElement);

/**
 * @param {string} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} text */
export const emptyRow = (text) => html("tr", {}, html("td", { class: "dim", colspan: 6 }, text));

/**
 * Returns a data attribute of an event's target, or of the nearest element around it that has one.
 * @param {Event} event
 * @param {string} name
 */
export function dataOf({ target }, name) {
  return target instanceof Element ? (target.closest(`[data-${name}]`)?.getAttribute(`data-${name}`) ?? null) : null;
}

/** What waits for a selection to end. @type {Map<Element, (Node | string)[]>} */
const held = new Map();

/**
 * Gives a part new content, and changes only what differs, so that the focus and the scrolling stay.
 * A part stands still while text within it is selected.
 * @param {Element} parent
 * @param {(Node | string)[]} children
 */
export function render(parent, ...children) {
  const selection = getSelection();
  const selected = selection?.type === "Range" && parent.contains(selection.getRangeAt(0).commonAncestorContainer);
  parent.classList.toggle("held", selected);
  if (selected) {
    held.set(parent, children);
  } else {
    held.delete(parent);
    patchChildren(parent, html("div", {}, ...children));
  }
}

/** Leaves alone that in a field, where the user may be typing. */
export function endSelection() {
  if (!(document.activeElement instanceof HTMLInputElement)) getSelection()?.empty();
}

document.addEventListener("selectionchange", () => {
  for (const [parent, children] of [...held]) render(parent, ...children);
});

/**
 * Nodes are the same if they have the same data-key, or else the same place.
 * @param {Node} node
 * @param {number} place
 */
const identity = (node, place) => (node instanceof HTMLElement && node.dataset.key ? `=${node.dataset.key}` : `${node.nodeName} ${place}`);

/**
 * @param {Element} parent
 * @param {Element} model
 */
function patchChildren(parent, model) {
  const wanted = new Map([...model.childNodes].map((node, place) => [identity(node, place), node]));
  const present = new Map([...parent.childNodes].map((node, place) => [identity(node, place), node]));
  for (const [key, node] of present) if (!wanted.has(key)) node.remove();
  let next = parent.firstChild;
  for (const [key, fresh] of wanted) {
    const node = present.get(key) ?? fresh;
    if (!node.isEqualNode(fresh)) patch(node, fresh);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} node
 * @param {Node} model
 */
function patch(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  patchChildren(node, model);
}
