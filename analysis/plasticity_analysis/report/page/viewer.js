// The game picker and the viewer. The address is `#game=LINEAGE/ID&move=N`, after N moves,
// or `#lineage=NAME` for the picker alone.
{
  const splitTitles = { train: "Training", id: "Held-out", ood: "Held-out, harder", gate: "Gate", trial: "Trial" };
  const results = { 1: ["W", "won"], 0.5: ["D", "drawn"], 0: ["L", "lost"] };
  const lineageChooser = byId("game-lineage"), checkpointChooser = byId("game-checkpoint"), slider = byId("slider");
  let lineage, game, name, requests = 0;

  function resultOf({ score }) {
    if (score === null) return ["?", "ungraded"];
    return lineage.wins_and_losses ? results[score] : [score.toLocaleString("en"), ""];
  }
  const factsOf = (row) => [
    lineage.model,
    row.task || `${row.side}, level ${row.level}`,
    resultOf(row)[1] || `score ${resultOf(row)[0]}`,
    row.forfeit ? `forfeit: ${row.forfeit}` : row.ending,
    ...(row.marked_errors ? [counted(row.marked_errors, "blunder")] : []),
  ];

  function listGames() {
    const rows = lineage.games.filter((row) => row.checkpoint === Number(checkpointChooser.value));
    const chip = (row) => element("a", {
      href: gameLink(`${lineage.lineage}/${row.id}`),
      class: `chip ${resultOf(row)[1]} ${row.forfeit ? "forfeit" : ""}`,
      title: [row.id, ...factsOf(row).slice(1)].join(" · "),
      "aria-current": `${lineage.lineage}/${row.id}` === name,
    }, resultOf(row)[0]);
    byId("picker").replaceChildren(...Object.entries(splitTitles).flatMap(([split, title]) => {
      const chips = rows.filter((row) => row.split === split).map(chip);
      return chips.length ? [element("div", { class: "split" }, title, element("div", {}, ...chips))] : [];
    }), rows.length ? "" : element("p", { class: "soft" }, "No game has ended yet."));
  }

  function listCheckpoints(checkpoint) {
    const checkpoints = [...new Set(lineage.games.map((row) => row.checkpoint))];
    lineageChooser.value = lineage.lineage;
    checkpointChooser.replaceChildren(...checkpoints.map((each) => new Option(each)));
    checkpointChooser.value = checkpoint ?? checkpoints.at(-1);
    listGames();
  }

  function movesAsText(stop) {
    const first = Math.max(0, stop - 20);
    const lines = game.moves.slice(first, stop).map((move, at) => `${game.stops[first + at + 1]}. ${move}`);
    return element("pre", {}, lines.join("\n") || "No move has been played yet.");
  }

  // A call belongs to the move that it made, or else to the next one. The last ones belong to the end.
  function callsAt(stop) {
    const from = game.stops[stop - 1] ?? -1, to = game.stops[stop], total = game.stops.at(-1);
    const nodes = [];
    game.calls.forEach((call, place) => {
      const first = Math.min(call.start + 1, total), last = Math.max(first, call.end);
      const missing = call.number - 1 - (game.calls[place - 1]?.number ?? 0);
      const gapStart = Math.min((game.calls[place - 1]?.end ?? 0) + 1, total);
      if (missing && gapStart <= to && first > from) {
        nodes.push(gap(`${counted(missing, "call")} left out to keep this file small. Build it with --full ${name}.`));
      }
      if (first > to || last <= from) return;
      const made = call.end - call.start;
      const span = made > 1 ? `moves ${first} to ${last}` : made ? `move ${first}` : "no move";
      nodes.push(element("h3", {}, `Call ${call.number} of ${game.call_count} `, element("span", { class: "soft" }, `· ${span}`)));
      for (const [kind, title, text] of call.parts) {
        const attributes = kind === "prompt" ? { class: kind } : { class: kind, open: "" };
        nodes.push(element("details", attributes, element("summary", {}, title), element("pre", { tabindex: 0 }, text)));
      }
    });
    return nodes.length ? nodes : [element("p", { class: "soft" }, "The agent made no call at this move.")];
  }

  function show(wanted) {
    const stop = Math.max(0, Math.min(wanted, game.stops.length - 1)), played = game.stops[stop];
    const total = game.stops.at(-1), paint = game.undrawn ? undefined : painters.get(lineage.environment);
    slider.value = stop;
    byId("board").replaceChildren(paint ? paint(game, stop, draw) : movesAsText(stop));
    byId("position").replaceChildren(`Move ${played} of ${total}`, stop ? ": " : "", element("b", {}, game.moves[stop - 1] ?? ""));
    const marks = game.marks.filter((mark) => mark.ply + 1 === played);
    byId("remarks").replaceChildren(
      ...marks.map((mark) => element("p", {}, element("b", { class: mark.severity }, `${mark.label}. `), mark.detail)),
      game.more_marks ? gap(`${counted(game.more_marks, "mark")} left out.`) : "",
      game.undrawn ? gap(game.undrawn) : "",
      game.stops.length <= total ? gap(`The slider stops at ${game.stops.length - 1} of the moves, and leaves out the rest.`) : "",
      game.reviewed ? "" : element("p", { class: "soft" }, "This game's moves were not reviewed, so none is marked."),
    );
    // Focus that is left on a removed node would take the keys with it.
    if (byId("calls").contains(document.activeElement)) byId("viewer").focus({ preventScroll: true });
    byId("calls").replaceChildren(...callsAt(stop));
    const list = byId("moves"), current = list.children[stop - 1];
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    current?.setAttribute("aria-current", true);
    list.scrollTop = current ? current.offsetTop - list.clientHeight / 2 : 0;
  }

  const stopAfter = (move) => (move > game.stops.at(-1) ? Infinity : game.stops.findIndex((stop) => stop >= move));
  const noteAddress = () => history.replaceState(null, "", gameLink(name, game.stops[slider.value]));

  function step(stop) {
    show(stop);
    noteAddress();
  }

  async function follow() {
    const address = new URLSearchParams(location.hash.slice(1)), asked = address.get("game");
    if (lineage && !asked && !address.has("lineage")) return;
    const request = ++requests, [owner, id] = (asked ?? address.get("lineage") ?? "").split("/");
    const listed = (await unpack(`lineage:${owner}`)) ?? (await unpack(`lineage:${lineageChooser.value}`));
    const found = await unpack(`game:${asked}`);
    if (request !== requests) return;
    [lineage, game, name] = [listed, found, asked];
    const row = lineage.games.find((each) => each.id === id);
    listCheckpoints(row?.checkpoint);
    byId("viewer").hidden = !found;
    byId("no-game").hidden = Boolean(found) || !asked;
    byId("no-game").textContent = `This report has no game ${asked}.`;
    if (found) present(row, Number(address.get("move") ?? (game.calls[0]?.start ?? 0) + 1) || 0);
    if (asked || owner) byId(found ? "viewer" : "games").scrollIntoView();
  }

  function present(row, move) {
    const details = Object.entries(game.details).filter(([, value]) => value !== null && value !== false && String(value));
    byId("game-title").textContent = name;
    byId("game-facts").textContent = [
      ...factsOf(row), ...details.map(([key, value]) => `${key.replaceAll("_", " ")}: ${value}`),
    ].join(" · ");
    slider.max = game.stops.length - 1;
    byId("marks").replaceChildren(...game.marks.map((mark) => element("a", {
      href: gameLink(name, mark.ply + 1),
      class: mark.severity,
      title: `Move ${mark.ply + 1}: ${mark.label}`,
      "aria-label": `Move ${mark.ply + 1}: ${mark.label}`,
      style: `left: ${(100 * stopAfter(mark.ply + 1)) / slider.max}%`,
    }, { error: "▼", doubt: "▽", note: "•" }[mark.severity])));
    const severities = new Map(game.marks.map((mark) => [mark.ply + 1, mark.severity]));
    byId("moves").replaceChildren(...game.moves.map((text, at) => element("button", {
      value: at + 1, tabindex: -1, class: severities.get(game.stops[at + 1]) ?? "",
    }, `${game.stops[at + 1]}. ${text}`)));
    const link = byId("export");
    link.hidden = !game.export_suffix;
    link.textContent = `Download ${game.export_suffix?.toUpperCase()}`;
    link.download = `${name.replace("/", "_")}.${game.export_suffix}`;
    link.href = `data:application/octet-stream,${encodeURIComponent(game.export)}`;
    show(stopAfter(move));
    byId("viewer").focus({ preventScroll: true });
  }

  byId("viewer").addEventListener("keydown", (event) => {
    const stop = Number(slider.value), marked = game.marks.map((mark) => stopAfter(mark.ply + 1));
    const nextMark = marked.find((each) => each > stop) ?? marked[0];
    const target = { ArrowLeft: stop - 1, ArrowRight: stop + 1, Home: 0, End: Infinity, m: nextMark, M: nextMark }[event.key];
    if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    step(target);
  });
  slider.addEventListener("input", () => show(Number(slider.value)));
  slider.addEventListener("change", noteAddress);
  byId("back").addEventListener("click", () => step(Number(slider.value) - 1));
  byId("forward").addEventListener("click", () => step(Number(slider.value) + 1));
  checkpointChooser.addEventListener("change", listGames);
  byId("moves").addEventListener("click", ({ target }) => target.value && step(Number(target.value)));
  lineageChooser.addEventListener("change", () => (location.hash = `lineage=${lineageChooser.value}`));
  addEventListener("hashchange", follow);
  follow();
}
