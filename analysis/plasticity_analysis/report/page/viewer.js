// The viewer. The address is `#game=LINEAGE/ID&move=N`, after N moves. `&beside=CHECKPOINT` adds the same
// held-out game at another checkpoint, and `#lineage=NAME` leads to the list alone.
class Pane {
  constructor(side, step) {
    this.part = (name) => byId(side + name);
    const stepTo = (stop) => step(this.game.stops[Math.max(0, stop)] ?? Infinity);
    this.part("game").addEventListener("keydown", (event) => {
      const { stop } = this, marks = this.game.marks.map((mark) => this.stopAfter(mark.ply + 1));
      const next = marks.find((each) => each > stop) ?? marks[0];
      const target = { ArrowLeft: stop - 1, ArrowRight: stop + 1, Home: 0, End: Infinity, m: next, M: next }[event.key];
      if (target === undefined || !this.game.has_board || event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.target.matches("select")) return;
      event.preventDefault();
      stepTo(target);
    });
    this.part("slider").addEventListener("input", ({ target }) => step(this.game.stops[target.value], { dragging: true }));
    this.part("slider").addEventListener("change", () => stepTo(this.stop));
    this.part("back").addEventListener("click", () => stepTo(this.stop - 1));
    this.part("forward").addEventListener("click", () => stepTo(this.stop + 1));
    this.part("moves").addEventListener("click", ({ target }) => target.value && stepTo(Number(target.value)));
  }

  stopAfter(move) {
    return move >= this.game.stops.at(-1) ? this.game.stops.length - 1 : this.game.stops.findIndex((stop) => stop >= move);
  }

  present(name, game, link) {
    Object.assign(this, { name, game });
    this.part("game").hidden = !game;
    if (!game) return;
    const { row } = game, blunders = game.marks.filter((mark) => mark.severity === "error").length;
    const details = Object.entries(game.details).filter(([, value]) => value !== null && value !== false && String(value));
    this.part("game").classList.toggle("boardless", !game.has_board);
    update(this.part("game-title"), name);
    update(this.part("game-facts"), resultOf(row), " ", [
      game.model, row.against, row.split !== "reflection" && endingOf(row), blunders && counted(blunders, "blunder"),
      ...details.map(([key, value]) => `${key.replaceAll("_", " ")}: ${value}`),
      `${counted(row.calls, "call")} for ${dollars(row.usd)}`,
    ].filter(Boolean).join(" · "));
    this.part("slider").max = game.stops.length - 1;
    update(this.part("marks"), ...game.marks.map((mark) => element("a", {
      href: link(mark.ply + 1),
      class: mark.severity,
      title: `Move ${mark.ply + 1}: ${mark.label}`,
      "aria-label": `Move ${mark.ply + 1}: ${mark.label}`,
      style: `left: ${(100 * this.stopAfter(mark.ply + 1)) / (game.stops.length - 1)}%`,
    }, { error: "▼", doubt: "▽", note: "•" }[mark.severity])));
    const severities = new Map(game.marks.map((mark) => [mark.ply + 1, mark.severity]));
    update(this.part("moves"), ...game.moves.map((text, at) => element("button", {
      value: at + 1, tabindex: -1, class: severities.get(game.stops[at + 1]) ?? "",
    }, `${game.stops[at + 1]}. ${text}`)));
    Object.assign(this.part("export"), {
      hidden: !game.export_suffix,
      textContent: `Download ${game.export_suffix?.toUpperCase()}`,
      download: `${name.replace("/", "_")}.${game.export_suffix}`,
      href: `data:application/octet-stream,${encodeURIComponent(game.export)}`,
    });
  }

  movesAsText() {
    const { game, stop } = this, first = Math.max(0, stop - 20);
    const lines = game.moves.slice(first, stop).map((move, at) => `${game.stops[first + at + 1]}. ${move}`);
    return element("pre", {}, lines.join("\n") || "No move has been played yet.");
  }

  passage(key, kind, title, text) {
    if (kind === "gap") return gap(title === "Cut off" && this.game.row.result === "unfinished" ? "No output yet." : `${title}.`);
    // With no board to look at, the first prompt is what says what was asked.
    const isQuestion = key === "1.0" && !this.game.has_board && this.game.row.split !== "reflection";
    const open = kind !== "prompt" || isQuestion || (sought() && soughtPattern().test(text)) ? { open: "" } : {};
    return element("details", { class: kind, "data-key": `${this.name} ${key} ${kind}`, ...open },
      element("summary", {}, title), element("pre", { tabindex: 0 }, ...marked(text).filter(Boolean)));
  }

  // A call belongs to the move that it made, or else to the next one. The last ones belong to the end.
  calls() {
    const { game, stop } = this, total = game.stops.at(-1), nodes = [];
    const [from, to] = byId("every-call").checked || !game.has_board ? [-1, total] : [game.stops[stop - 1] ?? -1, game.stops[stop]];
    game.calls.forEach((call, place) => {
      const first = Math.min(call.start + 1, total), last = Math.max(first, call.end);
      const missing = call.number - 1 - (game.calls[place - 1]?.number ?? 0);
      const gapStart = Math.min((game.calls[place - 1]?.end ?? 0) + 1, total);
      if (missing && gapStart <= to && first > from) {
        nodes.push(gap(`${counted(missing, "call")} left out to keep this page small. The command transcript prints them all.`));
      }
      if (first > to || last <= from) return;
      const made = call.end - call.start;
      const span = made > 1 ? `moves ${first} to ${last}` : made ? `move ${first}` : "no move";
      nodes.push(
        element("h4", { "data-key": call.number }, `Call ${call.number} of ${game.call_count}`,
          game.has_board ? element("span", { class: "soft" }, ` · ${span}`) : ""),
        ...call.parts.map((part, at) => this.passage(`${call.number}.${at}`, ...part)),
      );
    });
    const none = game.call_count ? "The agent made no call at this move." : "The model has answered no call here.";
    return nodes.length ? nodes : [element("p", { class: "soft" }, none)];
  }

  show(move, ...remarks) {
    const { game, part, stop: before } = this, stop = (this.stop = this.stopAfter(move)), played = game.stops[stop];
    const total = game.stops.at(-1), paint = game.undrawn ? undefined : painters.get(game.environment);
    part("slider").value = stop;
    part("board").replaceChildren(!game.has_board ? "" : paint ? paint(game, stop, draw) : this.movesAsText());
    update(part("position"), `Move ${played} of ${total}`, stop ? ": " : "", element("b", {}, game.moves[stop - 1] ?? ""));
    update(part("remarks"),
      ...game.marks.filter((mark) => mark.ply + 1 === played)
        .map((mark) => element("p", {}, element("b", { class: mark.severity }, `${mark.label}. `), mark.detail)),
      ...remarks,
      game.more_marks ? gap(`${counted(game.more_marks, "mark")} left out.`) : "",
      ...[game.undrawn, ...game.mishaps].filter(Boolean).map(gap),
      game.stops.length <= total ? gap(`The slider stops at ${game.stops.length - 1} of the moves, and leaves out the rest.`) : "",
      game.reviewed || !game.has_board ? "" : element("p", { class: "soft" }, "This game's moves were not reviewed, so none is marked."),
      game.row.result === "rejected" ? this.passage("", "verdict", "Why it was rejected", game.row.ending) : "",
      ...Object.entries(game.outputs).map(([title, text]) => this.passage(title, "verdict", title, text)),
    );
    // Focus that is left on a removed node would take the keys with it.
    const focused = part("calls").contains(document.activeElement);
    update(part("calls"), ...this.calls());
    if (focused && !part("calls").contains(document.activeElement)) part("calls").focus({ preventScroll: true });
    const list = part("moves"), current = list.children[stop - 1];
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    current?.setAttribute("aria-current", true);
    if (stop === before) return;
    list.scrollTop = current ? current.offsetTop - list.clientHeight / 2 : 0;
    if (!byId("every-call").checked) part("calls").scrollTop = 0;
  }
}

{
  const [own, other] = ["", "beside-"].map((side) => new Pane(side, step)), chooser = byId("beside");
  const linkTo = (at) => gameLink(own.name, at) + (other.game ? `&beside=${other.game.row.checkpoint}` : "");
  let requests = 0, move; // Infinity keeps to the end of a game that goes on.

  function parting() {
    const [ours, theirs] = [own, other].map(({ game }) => game.moves);
    if ([own, other].some(({ game }) => !game.has_board || game.stops.length <= game.stops.at(-1))) return "";
    const at = Array.from(ours.length > theirs.length ? ours : theirs).findIndex((_, ply) => ours[ply] !== theirs[ply]);
    return at < 0 ? element("p", {}, "Both games have the same moves.")
      : element("p", {}, "The games part at ", element("a", { href: linkTo(at + 1) }, `move ${at + 1}`), ".");
  }

  function show() {
    for (const pane of [own, other]) if (pane.game) pane.show(move, other.game ? parting() : "");
  }

  function step(to, { dragging = false } = {}) {
    const end = Math.max(...[own, other].map(({ game }) => game?.stops.at(-1) ?? 0));
    move = to >= end ? Infinity : to;
    show();
    if (!dragging) history.replaceState(null, "", linkTo(Math.min(move, end)));
  }

  async function load(name, beside, request) {
    const twin = name?.replace(/checkpoint_\d+/, `checkpoint_${beside?.padStart(3, "0")}`);
    const wanted = [name && `game:${name}`, beside && `game:${twin}`, name && `lineage:${name.split("/")[0]}`];
    const [game, second, lineage] = await Promise.all(wanted.map((each) => each && unpack(each)));
    return request === requests && { name, game, twin, second, lineage };
  }

  function present({ name, game, twin, second, lineage }) {
    [own.name, other.game] = [name, second];
    own.present(name, game, linkTo);
    other.present(twin, second, linkTo);
    byId("viewer").hidden = !game;
    if (!game) return;
    const others = Array.from({ length: lineage.last + 1 }, (_, at) => at).filter((at) => at !== game.row.checkpoint);
    update(chooser, new Option("None", ""), ...others.map((at) => new Option(at)));
    chooser.value = second?.row.checkpoint ?? "";
    chooser.parentNode.hidden = !["id", "ood"].includes(game.row.split) || !others.length;
    byId("every-call").parentNode.hidden = !game.has_board;
    byId("viewer").classList.toggle("pair", Boolean(second));
  }

  async function follow() {
    const address = new URLSearchParams(location.hash.slice(1)), beside = address.get("beside");
    if (!address.has("game") && !address.has("lineage")) return;
    const found = await load(address.get("game"), beside, ++requests);
    if (!found) return;
    const { name, game, twin, second } = found, absent = !game ? name : beside && !second ? twin : null;
    present(found);
    byId("no-game").hidden = !absent;
    byId("no-game").textContent = `This report has no game ${absent}.`;
    if (game) {
      const start = game.row.result === "unfinished" ? Infinity : (game.calls[0]?.start ?? 0) + 1;
      move = Number(address.get("move") ?? start) || 0;
      own.stop = other.stop = undefined;
      show();
      own.part("game").focus({ preventScroll: true });
      byId("viewer").querySelector("mark")?.scrollIntoView({ block: "nearest" });
    }
    byId(game && !absent ? "viewer" : "games").scrollIntoView();
  }

  refreshers.push(async () => {
    if (![own, other].some(({ game }) => game?.row.result === "unfinished")) return;
    const found = await load(own.name, other.game && String(other.game.row.checkpoint), requests);
    if (!found?.game || !found.lineage || JSON.stringify([found.game, found.second]) === JSON.stringify([own.game, other.game])) return;
    present(found);
    show();
  });
  chooser.addEventListener("change", () => {
    location.hash = gameLink(own.name, own.game.stops[own.stop]) + (chooser.value && `&beside=${chooser.value}`);
  });
  byId("every-call").addEventListener("change", show);
  addEventListener("hashchange", follow);
  follow();
}
