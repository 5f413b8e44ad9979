// Builds elements. Strings always become text nodes.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>} Attributes */

/**
 * An element. A function is a listener, as `onclick`; a false or absent value leaves its attribute out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} [attributes] A string is the class.
 * @param {...Child} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value !== false && value !== null && value !== undefined)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => typeof child === "string" || child instanceof Node));
  return parent;
}

/**
 * The only way in for markup, and only for an event's `html`, which the host has sanitised.
 * @param {string} html
 * @param {string} className
 */
export function hostMarkup(html, className) {
  const element = el("div", className);
  element.innerHTML = html;
  for (const link of element.querySelectorAll("a")) link.target = "_blank";
  for (const scroller of element.querySelectorAll("pre, table")) scroller.setAttribute("tabindex", "0");
  for (const box of element.querySelectorAll("input")) box.ariaLabel = box.checked ? "Done" : "Not done";
  return element;
}

/**
 * @typedef {object} Item
 * @property {string} key
 * @property {unknown} [version] The element is built again when this changes, as JSON.
 * @property {() => Element} build
 * @property {Item[]} [items] Its children, which are reconciled in turn.
 */

/** @type {WeakMap<Element, {key: string, version: string}>} */
const stamps = new WeakMap();

/**
 * Makes `items` the children of `parent`. Unchanged ones are left alone, and so keep focus, selection and typed text.
 * @param {Element} parent
 * @param {Item[]} items
 */
export function reconcile(parent, items) {
  const existing = new Map([...parent.children].map((child) => [stamps.get(child)?.key, child]));
  const wanted = items.map(({ key, version = null, build, items: inner }) => {
    const stamp = { key, version: JSON.stringify(version) };
    const old = existing.get(key);
    const element = old && stamps.get(old)?.version === stamp.version ? old : build();
    stamps.set(element, stamp);
    if (inner) reconcile(element, inner);
    existing.delete(key);
    return element;
  });
  const kept = new Set(wanted);
  const focused = [...parent.children].find((child) => child.contains(document.activeElement));
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const element of wanted) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  if (focused && !kept.has(focused)) {
    const heir = wanted.find((element) => stamps.get(element)?.key === stamps.get(focused)?.key);
    /** @type {HTMLElement | null | undefined} */ (heir?.querySelector("a, summary"))?.focus({ preventScroll: true });
  }
}
