// The terminal's 24 lines, in its sixteen colours.
(game, stop, draw) => {
  const palette = ["#6c7086", "#e0564b", "#4fb35a", "#c08a3e", "#5b82f0", "#c069d0", "#3fb6bd", "#cfd2d6",
    "#cfd2d6", "#ff9248", "#7ee787", "#f5e05a", "#86aaff", "#f29bff", "#7de9f0", "#ffffff"];
  const { screen, colors } = game.screens[stop], width = 8, height = 17;
  const picture = draw("svg", { viewBox: `-8 -8 ${80 * width + 16} ${24 * height + 16}`, class: "terminal", "font-size": 13.3 });
  picture.append(draw("rect", { x: -8, y: -8, width: "100%", height: "100%", rx: 6, fill: "#14161a" }));
  screen.forEach((line, row) => {
    const text = draw("text", { y: (row + 0.8) * height });
    [...line].forEach((glyph, column) => {
      text.append(draw("tspan", { x: column * width, fill: palette[parseInt(colors[row][column], 16)] }, glyph));
    });
    picture.append(text);
  });
  return picture;
}
