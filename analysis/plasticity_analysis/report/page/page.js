// What the widgets share. Text only ever enters the page as text nodes.
const painters = new Map();
const refreshers = []; // A served page calls these whenever it has looked for news.
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const draw = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const gap = (text) => element("p", { class: "gap" }, text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const dollars = (usd) => `$${usd.toFixed(usd >= 0.1 || !usd ? 2 : 4)}`;
const gameLink = (name, move) => `#game=${name}${move === undefined ? "" : `&move=${move}`}`;

// A link to the address that the page already has leads there again.
addEventListener("click", ({ target }) => {
  const address = target.closest("a")?.getAttribute("href");
  if (address && new URL(address, location).href === location.href) dispatchEvent(new HashChangeEvent("hashchange"));
});

// Makes one node's children like another's, and leaves alone what is open, focused, selected or scrolled.
// What is inside an element with `data-own` belongs to a widget's script.
function morph(shown, wanted) {
  const keyOf = (node) => node.id || node.dataset?.key || (node.nodeName === "OPTION" ? node.value : "");
  const alike = (one, other) => one.nodeName === other.nodeName && keyOf(one) === keyOf(other);
  const old = [...shown.childNodes];
  for (const node of [...wanted.childNodes]) {
    const place = keyOf(node) ? old.findIndex((each) => alike(each, node)) : old[0] && alike(old[0], node) ? 0 : -1;
    if (place < 0) {
      shown.insertBefore(node, old[0] ?? null);
      continue;
    }
    for (const gone of old.splice(0, place)) gone.remove();
    const kept = old.shift();
    if (kept.isEqualNode(node) || kept.hasAttribute?.("data-own")) continue;
    if (!kept.attributes) kept.data = node.data;
    for (const name of new Set([kept, node].flatMap((each) => each.getAttributeNames?.() ?? []))) {
      if (name === "open" || name === "hidden") continue;
      if (node.hasAttribute(name)) kept.setAttribute(name, node.getAttribute(name));
      else kept.removeAttribute(name);
    }
    morph(kept, node);
  }
  for (const gone of old) gone.remove();
}
const update = (node, ...children) => morph(node, element("div", {}, ...children));

// The widgets get all their data here, by name. What the report lacks is null. A served page asks its server.
let packed = async (name) => byId(name)?.textContent;
async function unpack(name, { brief = false } = {}) {
  const text = atob((await packed(name, brief)) ?? ""), bytes = new Uint8Array(text.length);
  if (!text) return null;
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}
