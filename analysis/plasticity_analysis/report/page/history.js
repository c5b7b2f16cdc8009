// The inventory's history: a checkpoint's diffs are unpacked when it is opened.
{
  const steps = byId("history").children, chooser = byId("history-lineage");
  const opened = new Set();
  const lineKinds = { "+": "added", "-": "removed", "@": "hunk", "[": "gap" };

  const diffOf = (text) => {
    const lines = text.replace(/\n$/, "").split("\n"), node = element("pre", { class: "diff", tabindex: 0 });
    const firstHunk = lines.findIndex((line) => line.startsWith("@@") || line.startsWith("[…"));
    for (const line of lines.slice(Math.max(1, firstHunk))) {
      node.append(element("span", { class: lineKinds[line[0]] ?? "" }, line));
    }
    return node;
  };

  const entry = (id, { description, status }, attributes, ...more) =>
    element("p", attributes, element("b", {}, id), ` (${status}) `, description, ...more);
  const leftOut = ({ more_links }) => (more_links ? ` and ${more_links} older, left out` : "");

  const modeOf = (lineage, id, mode) => {
    const games = mode.links.flatMap(([, game, owner], place) => {
      const number = game.match(/\d+/g).map(Number).join(".");
      const whose = owner === lineage ? "Games" : owner ? `Games of ${owner}` : "Inherited games, not in this report";
      return [
        owner === mode.links[place - 1]?.[2] ? ", " : `${place ? "." : ""} ${whose}: `,
        owner ? element("a", { href: gameLink(`${owner}/${game}`), title: game }, number) : number,
      ];
    });
    return entry(id, mode, { class: "mode" }, ...games, leftOut(mode));
  };

  const fill = async (step) => {
    const { lineage, checkpoint } = step.dataset, changes = await unpack(`changes:${lineage}/${checkpoint}`);
    for (const file of changes.files) {
      const reasons = file.artifacts.flatMap((id) => {
        const artifact = changes.artifacts[id];
        const modes = artifact.links.map((mode) => modeOf(lineage, mode, changes.failure_modes[mode]));
        return [entry(id, artifact, {}), ...modes, leftOut(artifact)];
      });
      const shown = file.path.startsWith("tracking/") ? {} : { open: "" };
      const diff = element("details", shown, element("summary", {}, file.path), diffOf(file.diff));
      step.append(element("div", { class: "change" }, diff, element("div", {}, ...reasons)));
    }
    const more = changes.changed - changes.files.length;
    if (more) step.append(gap(`${counted(more, "more changed file")} left out.`));
  };

  const choose = () => {
    for (const step of steps) step.hidden = step.dataset.lineage !== chooser.value;
    byId("no-history").hidden = [...steps].some((step) => !step.hidden);
  };

  byId("history").addEventListener("toggle", ({ target }) => {
    if (!target.dataset.lineage || opened.has(target)) return;
    opened.add(target);
    fill(target);
  }, { capture: true });
  refreshers.push(choose);
  chooser.addEventListener("change", choose);
  choose();
}
