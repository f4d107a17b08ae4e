// Lists the visible texts whose contrast, as WCAG 2 defines it, is under 4.5.
(() => {
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colour, opacity = 1) => {
    Object.assign(pixel, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
  };
  const luminance = () => {
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(x => x / 255).map(x => x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const hasText = e => e.matches("input, select") || [...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim());
  const texts = [...document.body.querySelectorAll("*")].filter(e => e.checkVisibility() && hasText(e));
  if (texts.length < 10) return ["the page is nearly empty"];
  return texts.flatMap(element => {
    const layers = [];
    for (let e = element; e; e = e.parentElement) layers.unshift(getComputedStyle(e));
    layers.forEach(style => paint(style.backgroundColor));
    const behind = luminance();
    paint(layers.at(-1).color, layers.reduce((opacity, style) => opacity * style.opacity, 1));
    const ink = luminance(), contrast = (Math.max(ink, behind) + 0.05) / (Math.min(ink, behind) + 0.05);
    return contrast < 4.5 ? `${element.textContent}: ${contrast.toFixed(2)}` : [];
  });
})()
