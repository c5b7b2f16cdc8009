// Red joins the top to the bottom, and blue the left to the right.
(game, stop, draw) => {
  const size = 6, letters = "abcdef", colours = { red: "#c8402f", blue: "#2468b4" }, radius = 1 / Math.sqrt(3);
  const centre = (column, row) => [column + row / 2, row * 1.5 * radius];
  const picture = draw("svg", { viewBox: "-1.5 -1.3 10.4 6.7", "font-size": 0.3, "text-anchor": "middle" });
  const [low, high] = [-0.85, size - 0.15], middle = centre((size - 1) / 2, (size - 1) / 2);
  const corners = [centre(low, low), centre(high, low), centre(high, high), centre(low, high)];
  corners.forEach((corner, side) => picture.append(draw("polygon", {
    points: [corner, corners[(side + 1) % 4], middle].join(" "), fill: side % 2 ? colours.blue : colours.red,
  })));
  for (let row = 0; row < size; row++) {
    for (let column = 0; column < size; column++) {
      const [x, y] = centre(column, row), name = letters[column] + (row + 1), ply = game.moves.indexOf(name);
      const points = [0, 1, 2, 3, 4, 5].map((n) => (n * Math.PI) / 3)
        .map((angle) => [x + radius * Math.sin(angle), y + radius * Math.cos(angle)]).join(" ");
      picture.append(draw("polygon", { points, fill: "#f6f2e8", stroke: "#8d877a", "stroke-width": 0.025 }));
      if (ply < 0 || ply >= stop) continue;
      const player = ply % 2 ? "blue" : "red";
      picture.append(
        draw("circle", {
          cx: x, cy: y, r: 0.38, fill: colours[player], "data-at": name, "data-piece": player,
          stroke: ply === stop - 1 ? "#111" : "none", "stroke-width": 0.08,
        }),
        draw("text", { x, y: y + 0.1, fill: "white" }, String(ply + 1)),
      );
    }
    const [left, level] = centre(-1.2, row), [across, top] = centre(row, -1.05);
    picture.append(draw("text", { x: left, y: level + 0.1 }, String(row + 1)), draw("text", { x: across, y: top }, letters[row]));
  }
  return picture;
}
