// Replays moves that the referee has already accepted, so only captures need working out.
(game, stop, draw) => {
  const size = 5, letters = "ABCDE", stones = new Map();
  const place = (name) => [letters.indexOf(name[0]), size - name[1]];
  const neighbours = (name) => {
    const [x, y] = place(name);
    return [[x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]]
      .filter((point) => point.every((at) => at >= 0 && at < size)).map(([x, y]) => letters[x] + (size - y));
  };
  game.moves.slice(0, stop).forEach((move, ply) => {
    if (move === "pass") return;
    const [own, other] = ply % 2 ? ["white", "black"] : ["black", "white"];
    stones.set(move, own);
    for (const start of neighbours(move).filter((name) => stones.get(name) === other)) {
      const chain = new Set([start]);
      for (const name of chain) neighbours(name).filter((n) => stones.get(n) === other).forEach((n) => chain.add(n));
      if ([...chain].flatMap(neighbours).every((n) => stones.has(n))) chain.forEach((n) => stones.delete(n));
    }
  });

  const picture = draw("svg", { viewBox: "-1 -0.65 5.65 5.65", "font-size": 0.19, "text-anchor": "middle" });
  picture.append(draw("rect", { x: -0.6, y: -0.6, width: size + 0.2, height: size + 0.2, rx: 0.06, fill: "#e3bf7a" }));
  for (let line = 0; line < size; line++) {
    picture.append(
      draw("path", { d: `M0 ${line}H${size - 1}M${line} 0V${size - 1}`, stroke: "#4a3b1f", "stroke-width": 0.02 }),
      draw("text", { x: -0.8, y: line + 0.07 }, String(size - line)),
      draw("text", { x: line, y: size - 0.12 }, letters[line]),
    );
  }
  const dead = stop === game.moves.length ? (game.details.dead_stones ?? []) : [];
  for (const [name, colour] of stones) {
    const [cx, cy] = place(name), ring = { cx, cy, "stroke-width": 0.02 };
    picture.append(draw("circle", {
      ...ring, r: 0.46, fill: colour, stroke: "#222", opacity: dead.includes(name) ? 0.4 : 1, "data-at": name, "data-piece": colour,
    }));
    if (name === game.moves[stop - 1]) {
      picture.append(draw("circle", { ...ring, r: 0.2, fill: "none", stroke: "#d9480f", "stroke-width": 0.06 }));
    }
  }
  return picture;
}
