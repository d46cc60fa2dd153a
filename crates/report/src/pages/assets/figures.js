// The tooltips of figures, and saving them as SVG, PNG or PDF.

// Pixels of a PNG or PDF for each pixel on the page, which gives 384 dots per inch.
const RASTER_SCALE = 4;
const POINTS_PER_PIXEL = 0.75;
// A tooltip appears within this many pixels of its point.
const TOOLTIP_RADIUS = 8;

function serializeSvg(svg) {
  const copy = svg.cloneNode(true);
  copy.querySelectorAll("metadata").forEach((metadata) => metadata.remove());
  return new XMLSerializer().serializeToString(copy);
}

async function rasterize(svg) {
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(serializeSvg(svg))}` });
  await image.decode();
  const [width, height] = [image.naturalWidth * RASTER_SCALE, image.naturalHeight * RASTER_SCALE];
  const canvas = element("canvas", { width, height });
  const context = canvas.getContext("2d");
  context.fillStyle = "#fff";
  context.fillRect(0, 0, width, height);
  context.drawImage(image, 0, 0, width, height);
  return canvas;
}

// A PDF of one page, which holds the canvas as a losslessly compressed image.
async function createPdf(canvas) {
  const { width, height } = canvas;
  const rgba = canvas.getContext("2d").getImageData(0, 0, width, height).data;
  const rgb = new Uint8Array(width * height * 3);
  for (let index = 0; index < rgb.length; index++) rgb[index] = rgba[index + Math.floor(index / 3)];
  const pixels = await new Response(new Blob([rgb]).stream().pipeThrough(new CompressionStream("deflate"))).blob();
  const [pageWidth, pageHeight] = [width, height].map((size) => (size / RASTER_SCALE) * POINTS_PER_PIXEL);
  const createStream = (entries, data) => [`<<${entries} /Length ${data.size}>>\nstream\n`, data, "\nendstream"];
  const objects = [
    ["<</Type /Catalog /Pages 2 0 R>>"],
    ["<</Type /Pages /Kids [3 0 R] /Count 1>>"],
    [`<</Type /Page /Parent 2 0 R /MediaBox [0 0 ${pageWidth} ${pageHeight}] /Contents 4 0 R /Resources <</XObject <</Figure 5 0 R>>>>>>`],
    createStream("", new Blob([`${pageWidth} 0 0 ${pageHeight} 0 0 cm /Figure Do`])),
    createStream(`/Type /XObject /Subtype /Image /Width ${width} /Height ${height} /ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /FlateDecode`, pixels),
  ];
  let file = new Blob(["%PDF-1.4\n"]);
  let references = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, parts] of objects.entries()) {
    references += `${String(file.size).padStart(10, "0")} 00000 n \n`;
    file = new Blob([file, `${index + 1} 0 obj\n`, ...parts, "\nendobj\n"]);
  }
  const trailer = `trailer\n<</Size ${objects.length + 1} /Root 1 0 R>>\nstartxref\n${file.size}\n%%EOF\n`;
  return new Blob([file, references, trailer], { type: "application/pdf" });
}

const FIGURE_ENCODERS = {
  SVG: (svg) => new Blob([serializeSvg(svg)], { type: "image/svg+xml" }),
  PNG: async (svg) => {
    const canvas = await rasterize(svg);
    return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
  },
  PDF: async (svg) => createPdf(await rasterize(svg)),
};

// Each line of a `metadata` element is a point's x, its y and its text.
function addTooltips(svg) {
  const lines = [...svg.querySelectorAll("metadata")].flatMap((metadata) => metadata.textContent.split("\n"));
  const points = lines.filter(Boolean).map((line) => /^(\S+) (\S+) (.*)$/s.exec(line).slice(1));
  svg.onpointermove = ({ clientX, clientY }) => {
    const pointer = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
    const getDistance = ([x, y]) => Math.hypot(x - pointer.x, y - pointer.y);
    const [nearest] = points.filter((point) => getDistance(point) <= TOOLTIP_RADIUS)
      .sort((a, b) => getDistance(a) - getDistance(b));
    tooltip.hidden = !nearest;
    tooltip.textContent = nearest?.[2] ?? "";
    tooltip.style.left = `${Math.min(clientX + 12, innerWidth - tooltip.offsetWidth - 20)}px`;
    tooltip.style.top = `${clientY + 14}px`;
  };
  svg.onpointerleave = () => (tooltip.hidden = true);
}

// `name` is that of the saved files, without an extension.
function activateFigure(figure, name) {
  const svg = figure.querySelector("svg");
  addTooltips(svg);
  for (const [format, encode] of Object.entries(FIGURE_ENCODERS)) {
    const onclick = async () => saveFile(await encode(svg), `${name}.${format.toLowerCase()}`);
    figure.querySelector("figcaption").append(" ", element("button", { onclick }, `Save as ${format}`));
  }
}

const tooltip = element("div", { id: "tooltip", role: "tooltip", hidden: true });
document.body.append(tooltip);
