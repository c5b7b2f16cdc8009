// Replays SAN that the referee has already accepted. Squares count from a1, rank by rank.
(game, stop, draw) => {
  const pictures = PIECES;
  const squareOf = (name) => name.charCodeAt(0) - 97 + 8 * (name[1] - 1);
  const nameOf = (square) => "abcdefgh"[square % 8] + ((square >> 3) + 1);
  const isWhite = (piece) => piece < "a";

  function attacks(board, from, to) {
    const across = (to % 8) - (from % 8), up = (to >> 3) - (from >> 3);
    const wide = Math.abs(across), high = Math.abs(up), kind = board[from].toUpperCase();
    if (kind === "P") return wide === 1 && up === (isWhite(board[from]) ? 1 : -1);
    if (kind === "N") return wide * high === 2;
    if (kind === "K") return Math.max(wide, high) === 1;
    if (!((kind !== "B" && wide * high === 0) || (kind !== "R" && wide === high))) return false;
    const step = Math.sign(across) + 8 * Math.sign(up);
    for (let square = from + step; square !== to; square += step) if (board[square]) return false;
    return true;
  }

  const moved = (board, from, to) => board.with(to, board[from]).with(from, "");

  function inCheck(board, white) {
    const king = board.indexOf(white ? "K" : "k");
    return board.some((piece, from) => piece && isWhite(piece) !== white && attacks(board, from, king));
  }

  function play(board, san, white) {
    const own = (kind) => (white ? kind : kind.toLowerCase());
    if (san.startsWith("O-O")) {
      const king = white ? 4 : 60, long = san.startsWith("O-O-O"), step = long ? -1 : 1;
      const to = king + 2 * step;
      return [moved(moved(board, king, to), king + (long ? -4 : 3), king + step), king, to];
    }
    const [, kind, hint, target, promotion] = san.match(/^([NBRQK]?)([a-h]?[1-8]?)x?([a-h][1-8])=?([NBRQ]?)[+#]?$/);
    const to = squareOf(target);
    if (kind) {
      // SAN names no origin when the other candidate is pinned.
      const from = board.findIndex((piece, at) => piece === own(kind) && nameOf(at).includes(hint)
        && attacks(board, at, to) && !inCheck(moved(board, at, to), white));
      return [moved(board, from, to), from, to];
    }
    const back = white ? -8 : 8, behind = to + back;
    const from = hint ? squareOf(hint + nameOf(behind)[1]) : board[behind] ? behind : behind + back;
    const after = moved(board, from, to).with(to, own(promotion || "P"));
    return [hint && !board[to] ? after.with(behind, "") : after, from, to];
  }

  let board = [..."RNBQKBNRPPPPPPPP", ...Array(32).fill(""), ..."pppppppprnbqkbnr"], last = [];
  game.moves.slice(0, stop).forEach((san, ply) => ([board, ...last] = play(board, san, ply % 2 === 0)));

  const flipped = game.side === "black";
  const picture = draw("svg", { viewBox: "-0.45 -0.05 8.5 8.55", "font-size": 0.26, "text-anchor": "middle" });
  board.forEach((piece, square) => {
    const file = square % 8, rank = square >> 3, x = flipped ? 7 - file : file, y = flipped ? rank : 7 - rank;
    const shades = last.includes(square) ? ["#b9b356", "#dcd888"] : ["#b58863", "#f0d9b5"];
    const place = { x, y, width: 1, height: 1 };
    picture.append(draw("rect", { ...place, fill: shades[(file + rank) % 2] }));
    if (piece) {
      const href = "data:image/svg+xml," + encodeURIComponent(pictures[piece]);
      picture.append(draw("image", { ...place, href, "data-at": nameOf(square), "data-piece": piece }));
    }
    if (x === 0) picture.append(draw("text", { x: -0.22, y: y + 0.6 }, String(rank + 1)));
    if (y === 7) picture.append(draw("text", { x: x + 0.5, y: 8.35 }, "abcdefgh"[file]));
  });
  return picture;
}
