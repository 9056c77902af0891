// Saves a plot from the page itself, so that this also works where the page has come without its folder.

const PIXELS_PER_POINT = 3;

// The page shows a part of the SVG. The whole has the title and the caption.
const wholeOf = (figure) => {
  const bytes = Uint8Array.from(atob(figure.querySelector("img").src.split(",")[1]), (byte) => byte.charCodeAt(0));
  const svg = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml").documentElement;
  const [width, height] = [parseFloat(svg.getAttribute("width")), Number(svg.dataset.height)];
  svg.setAttribute("height", `${height}pt`);
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  return { width, height, file: new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }) };
};

const asPng = async ({ width, height, file }) => {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(file) });
  await image.decode();
  const size = { width: width * PIXELS_PER_POINT, height: height * PIXELS_PER_POINT };
  const canvas = Object.assign(document.createElement("canvas"), size);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((done) => canvas.toBlob(done));
};

for (const place of document.querySelectorAll("figcaption .save")) {
  place.replaceChildren();
  for (const format of ["svg", "png"]) {
    const onclick = async () => {
      const whole = wholeOf(place.closest("figure"));
      const href = URL.createObjectURL(format === "png" ? await asPng(whole) : whole.file);
      Object.assign(document.createElement("a"), { href, download: `${place.dataset.name}.${format}` }).click();
    };
    const textContent = `Save ${format.toUpperCase()}`;
    place.append(Object.assign(document.createElement("button"), { type: "button", textContent, onclick }), " ");
  }
}
