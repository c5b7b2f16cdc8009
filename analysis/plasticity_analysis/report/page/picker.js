// Lists a lineage's games and reflections, the newest checkpoint first, and unpacks no more than fills the list.
const nameOf = (row) => `${byId("game-split").querySelector(`[value=${row.split}]`)?.text ?? row.split} ${row.number}`;
const resultOf = (row) =>
  element("span", { class: `chip ${row.result}` }, row.score?.toLocaleString("en") ?? row.result);
const endingOf = (row) => (row.forfeit ? `forfeit: ${row.forfeit}` : row.ending ?? "");

const sought = () => byId("game-search").value.trim();
const soughtPattern = () => new RegExp(`(${sought().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
function marked(text) {
  const pieces = sought() ? text.split(soughtPattern()) : [text], rest = pieces.splice(1001).join("");
  return [...pieces.map((piece, at) => (at % 2 ? element("mark", {}, piece) : piece)), rest];
}

function markCurrent() {
  const current = new URLSearchParams(location.hash.slice(1)).get("game");
  for (const row of byId("picker").querySelectorAll("tbody tr")) row.setAttribute("aria-current", row.dataset.key === current);
}

{
  const pageRows = 40, searchers = 4;
  const [lineages, checkpoints, splits, results, forfeits] =
    ["lineage", "checkpoint", "split", "result", "forfeit"].map((name) => byId(`game-${name}`));
  const body = byId("picker").querySelector("tbody"), [status, more] = byId("listed").children;
  const hits = new Map(), known = new Map();
  let most = pageRows, requests = 0, listed, typing;

  const passes = (row) => [row.split, ""].includes(splits.value) && [row.result, ""].includes(results.value)
    && [row.forfeit ? "any" : "none", ""].includes(forfeits.value);

  async function episodes(name, progress) {
    if (known.get(name)?.progress === progress) return known.get(name)?.rows ?? [];
    const rows = await unpack(`episodes:${name}`);
    if (rows) known.set(name, { progress, rows });
    return rows ?? [];
  }

  // Where the sought text first stands in an episode, if it does.
  async function hitIn(name, row) {
    const key = `${name} ${row.calls} ${row.result} ${sought()}`, pattern = soughtPattern();
    if (hits.has(key)) return hits.get(key);
    if (pattern.test(`${row.id}\n${row.against ?? ""}\n${endingOf(row)}`)) return {};
    const game = await unpack(`game:${name}`, { brief: true });
    if (!game) return undefined;
    const texts = game.calls.flatMap((call) => call.parts.map(([, , text]) => [call.start + 1, text]));
    const [move, text] = [...texts, ...Object.values(game.outputs).map((each) => [game.stops.at(-1), each])].find(([, each]) => pattern.test(each)) ?? [];
    const at = text?.search(pattern);
    return hits.set(key, text && { move, excerpt: `…${text.slice(Math.max(0, at - 30), at + 90)}…` }).get(key);
  }

  function lineOf(name, row, { move, excerpt }) {
    const figure = (text) => element("td", { class: "number roomy" }, text?.toLocaleString("en") ?? "");
    const title = `Checkpoint ${row.checkpoint}, ${nameOf(row).toLowerCase()}`;
    return element("tr", { "data-key": name },
      element("td", {}, resultOf(row)),
      element("td", {}, element("a", { href: gameLink(name, move), title: row.id }, title)),
      element("td", { class: "roomy" }, row.against ?? ""),
      element("td", { class: row.forfeit ? "ending error" : "ending" }, ...marked(excerpt ?? endingOf(row).slice(0, 120))),
      figure(row.moves), figure(row.calls), figure(dollars(row.usd)));
  }

  async function list({ quietly = false } = {}) {
    const request = quietly ? requests : ++requests, owner = lineages.value, lineage = await unpack(`lineage:${owner}`);
    if (request !== requests || !lineage || (quietly && listed !== undefined && [null, String(lineage.progress)].includes(listed))) return;
    listed = null;
    const all = Array.from({ length: lineage.last + 1 }, (_, at) => lineage.last - at), lines = [];
    update(checkpoints, new Option("All", ""), ...all.map((each) => new Option(each)));
    const show = (text) => {
      update(body, ...lines.slice(0, most).map((line) => lineOf(...line)));
      status.textContent = text;
      markCurrent();
    };
    let searched = 0;
    for (const checkpoint of checkpoints.value ? [checkpoints.value] : all) {
      if (lines.length > most) break;
      if (!quietly && status.textContent) status.textContent = `Reading checkpoint ${checkpoint}…`;
      const rows = (await episodes(`${owner}/${checkpoint}`, lineage.progress[checkpoint])).filter(passes);
      while (rows.length && lines.length <= most && request === requests) {
        const some = rows.splice(0, sought() ? searchers : most).map((row) => [`${owner}/${row.id}`, row]);
        const found = await Promise.all(some.map((each) => (sought() ? hitIn(...each) : {})));
        lines.push(...some.flatMap((each, at) => (found[at] ? [[...each, found[at]]] : [])));
        searched += some.length;
        if (sought() && !quietly && request === requests) show(`Searching: ${lines.length} in ${searched} so far.`);
      }
      if (request !== requests) return;
    }
    more.hidden = lines.length <= most;
    show(more.hidden ? `${lines.length || "None"} listed.` : `The first ${most} are listed.`);
    listed = String(lineage.progress);
  }

  function relist() {
    most = pageRows;
    byId("picker").scrollTop = 0;
    return list();
  }

  function follow() {
    const address = new URLSearchParams(location.hash.slice(1));
    const [owner] = (address.get("game") ?? address.get("lineage") ?? "").split("/");
    const moves = owner !== lineages.value && [...lineages.options].some((option) => option.value === owner);
    if (moves) lineages.value = owner;
    if (moves || !requests) relist();
    markCurrent();
  }

  for (const menu of [lineages, checkpoints, splits, results, forfeits]) menu.addEventListener("change", relist);
  lineages.addEventListener("change", () => (location.hash = `lineage=${lineages.value}`));
  byId("game-search").addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(relist, 250);
  });
  more.addEventListener("click", () => {
    most += 5 * pageRows;
    list();
  });
  body.addEventListener("click", ({ target }) => target.closest("a") || target.closest("tr").querySelector("a").click());
  refreshers.push(() => list({ quietly: true }));
  addEventListener("hashchange", follow);
  follow();
}
