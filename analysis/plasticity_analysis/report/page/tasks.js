// A row for each task and a column for each checkpoint, a page of tasks at a time.
{
  const pageLength = 25, titles = { id: "Held-out", ood: "Held-out, harder", train: "Training" };
  const [lineages, splits, order, filter] = ["lineage", "split", "order", "filter"].map((name) => byId(`task-${name}`));
  const figure = (value, signDisplay) => value.toLocaleString("en", { maximumFractionDigits: 2, signDisplay });
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  // A task that has no figure to go by comes last.
  const ranks = { name: () => 0, rise: (task) => -(task.change ?? -9), fall: (task) => task.change ?? 9, low: (task) => task.last ?? 9 };
  let lineage, tasks = [], page = 0;

  function taskOf([name, games]) {
    const scores = [...Map.groupBy(games.filter((game) => game.score !== null), (game) => game.checkpoint)]
      .sort(([one], [other]) => one - other)
      .map(([, own]) => own.reduce((sum, game) => sum + game.score, 0) / own.length);
    return { name, games, last: scores.at(-1), change: scores.length > 1 ? scores.at(-1) - scores[0] : undefined };
  }

  const chip = (game) => element("a", {
    href: gameLink(`${lineage.lineage}/${game.id}`),
    class: game.forfeit ? "chip forfeit" : "chip",
    style: `--score: ${100 * (game.score ?? 0)}%`,
    title: `${game.task} at checkpoint ${game.checkpoint}`,
  }, game.score === null ? "?" : figure(game.score));

  function show() {
    const rank = ranks[order.value], wanted = filter.value.trim().toLowerCase();
    const found = tasks.filter((task) => task.name.toLowerCase().includes(wanted))
      .sort((one, other) => rank(one) - rank(other) || byName(one.name, other.name));
    const first = page * pageLength, shown = found.slice(first, first + pageLength);
    const checkpoints = [...new Set(shown.flatMap((task) => task.games.map((game) => game.checkpoint)))].sort((one, other) => one - other);
    const rowOf = (task) => element("tr", {},
      element("th", { scope: "row" }, task.name),
      element("td", {}, task.change === undefined ? "–" : figure(task.change, "exceptZero")),
      ...checkpoints.map((at) => element("td", {}, ...task.games.filter((game) => game.checkpoint === at).map(chip))));
    const headings = ["Task", "Change", ...checkpoints.map((at, place) => `${place ? "" : "Checkpoint "}${at}`)].map((text) => element("th", { scope: "col" }, text));
    update(byId("task-grid"), element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...shown.map(rowOf)));
    const [rose, same, fell] = [1, 0, -1].map((sign) => found.filter((task) => Math.sign(Math.round(task.change * 1e9)) === sign).length);
    byId("task-count").textContent = [
      `${lineage.model}: ${counted(found.length, "task")}.`,
      rose + same + fell ? `${rose} rose, ${fell} fell and ${same} stayed the same.` : "",
      found.length > pageLength ? `These are ${first + 1} to ${first + shown.length}.` : "",
    ].join(" ");
    byId("task-pages").hidden = found.length <= pageLength;
    byId("task-back").disabled = !page;
    byId("task-forward").disabled = first + pageLength >= found.length;
  }

  function turnTo(wanted) {
    page = wanted;
    show();
  }

  function takeSplit(wanted) {
    tasks = [...Map.groupBy(lineage.games.filter((game) => game.task && game.split === splits.value), (game) => game.task)].map(taskOf);
    turnTo(wanted);
  }

  async function takeLineage(wanted) {
    const found = await unpack(`tasks:${lineages.value}`);
    if (found?.lineage !== lineages.value) return; // Another was chosen meanwhile.
    lineage = found;
    const played = Object.keys(titles).filter((split) => lineage.games.some((game) => game.split === split));
    update(splits, ...played.map((split) => new Option(titles[split], split)));
    takeSplit(wanted);
  }

  lineages.addEventListener("change", () => takeLineage(0));
  splits.addEventListener("change", () => takeSplit(0));
  order.addEventListener("change", () => turnTo(0));
  filter.addEventListener("input", () => turnTo(0));
  byId("task-back").addEventListener("click", () => turnTo(page - 1));
  byId("task-forward").addEventListener("click", () => turnTo(page + 1));
  refreshers.push(() => takeLineage(page));
  takeLineage(0);
}
