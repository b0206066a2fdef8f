const WIDTH = 640;
const LABEL_WIDTH = 160;
const ROW = 26;

/** Horizontal bars in labelled groups, as SVG. The last bar of each group is the one in colour. */
export function barChart(title, groups, most) {
  const marks = [`<text x="16" y="28" font-size="16" font-weight="600">${title}</text>`];
  let y = 36;
  for (const { label, bars } of groups) {
    y += ROW + 4;
    marks.push(`<text x="16" y="${y}" font-weight="600">${label}</text>`);
    for (const bar of bars) {
      y += ROW;
      const length = Math.round((bar.value / most) * (WIDTH - LABEL_WIDTH - 56));
      marks.push(
        `<text x="${LABEL_WIDTH - 10}" y="${y}" text-anchor="end">${bar.label}</text>`,
        `<rect x="${LABEL_WIDTH}" y="${y - 14}" width="${length}" height="18" fill="${bar === bars.at(-1) ? '#1a7f37' : '#8c959f'}"/>`,
        `<text x="${LABEL_WIDTH + length + 8}" y="${y}">${bar.value}</text>`,
      );
    }
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + 22}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
${marks.join('\n')}
</svg>
`;
}
