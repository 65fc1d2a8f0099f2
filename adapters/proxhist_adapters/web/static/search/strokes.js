// A sketch is a list of strokes on a grid, which is short enough for a link.

export const [WIDTH, HEIGHT] = [64, 48];

/** Paint the strokes over the whole canvas. What no stroke covers stays transparent. */
export function paint(canvas, strokes) {
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(canvas.width / WIDTH, canvas.height / HEIGHT);
  pen.translate(0.5, 0.5);
  pen.lineCap = pen.lineJoin = "round";
  for (const { hex, width, points } of strokes) {
    Object.assign(pen, {
      lineWidth: width,
      strokeStyle: hex ?? "#000",
      globalCompositeOperation: hex ? "source-over" : "destination-out",
    });
    pen.beginPath();
    // A line of no length, as of a tap, would not be drawn.
    pen.moveTo(points[0][0] - 0.01, points[0][1]);
    // Curving through the midpoints hides the grid's steps.
    points.forEach(([x, y], i) => {
      const [nextX, nextY] = points[i + 1] ?? [x, y];
      pen.quadraticCurveTo(x, y, (x + nextX) / 2, (y + nextY) / 2);
    });
    pen.stroke();
  }
}

/** As a PNG file in base64. */
export function sketchFile(strokes) {
  const canvas = Object.assign(document.createElement("canvas"), {
    width: 2 * WIDTH,
    height: 2 * HEIGHT,
  });
  paint(canvas, strokes);
  return canvas.toDataURL().split(",")[1];
}
