// Shows the locus that the address names. Its page was written and escaped beforehand.
"use strict";

// Each of `names` is a locus's name, its ID, and its chromosome, start and end if they are known.
const { bundle: bundleSize, names } = JSON.parse(document.getElementById("all-loci").textContent);
// The scripts in loci/ fill these.
const bundles = {};
const searchIndex = {};

function loadScript(name) {
  return new Promise((resolve, reject) => {
    const src = `loci/${name}.js`;
    const onerror = () => reject(new Error(`${src} is missing. Copy the whole report directory.`));
    document.head.append(element("script", { src, onload: resolve, onerror }));
  });
}

async function loadPage(index) {
  const number = Math.floor(index / bundleSize);
  if (!bundles[number]) await loadScript(number);
  const bytes = Uint8Array.from(atob(bundles[number][index % bundleSize]), (byte) => byte.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

// The indices of the loci that match by the first of these that any does: ID, name, position, a
// variant that the locus lists, and part of a name.
async function findLoci(query) {
  const [lower, region] = [query.toLowerCase(), parseRegion(query)];
  const select = (test) => names.flatMap((locus, index) => (test(locus, index) ? [index] : []));
  const overlaps = ([chrom, start, end]) => chrom === region.chrom && start <= region.end && region.start <= end;
  const exact = [
    ([, id]) => id === query,
    ([name, id]) => [name, id].some((text) => text.toLowerCase() === lower),
    ([, , extent]) => region && extent && overlaps(extent),
  ].map(select).find((found) => found.length);
  if (exact) return exact;
  if (!searchIndex.variants) await loadScript("variants");
  const byVariant = select((_, index) => ` ${searchIndex.variants[index].toLowerCase()} `.includes(` ${lower} `));
  if (byVariant.length) return byVariant;
  return select(([name, id]) => [name, id].some((text) => text.toLowerCase().includes(lower)));
}

function createLink(index, before = "", after = "") {
  const [name, id] = names[index];
  return element("a", { href: getLocusLink(id), title: id }, before + name + after);
}

async function showLocus() {
  const [article, steps] = ["locus", "steps"].map((id) => document.getElementById(id));
  const address = location.hash;
  try {
    const query = decodeURIComponent(address.slice(1));
    const found = await findLoci(query);
    const page = found.length === 1 && (await loadPage(found[0]));
    if (address !== location.hash) return;
    if (!page) {
      const heading = `${found.length ? "Several loci match" : "No locus matches"} “${query}”`;
      const matches = element("div", { className: "table", id: "matches-table" });
      const columns = [{ title: "Locus", kind: "locus", hint: "" }, { title: "ID", kind: "text", hint: "" }];
      const rows = found.map((index) => [names[index].slice(0, 2), names[index][1]]);
      steps.replaceChildren();
      article.replaceChildren(element("h1", {}, heading), ...(found.length ? [element("section", {}, matches)] : []));
      showTable(matches, { columns, rows }, "matches");
      return;
    }
    const [index] = found;
    const [name, id] = names[index];
    article.innerHTML = page;
    // The introns of a gene have one name.
    activate(article, names.some((other) => other[0] === name && other[1] !== id) ? `${name}.${id}.` : `${name}.`);
    document.title = `${name} · locuskit`;
    const previous = index > 0 ? [createLink(index - 1, "← ")] : [];
    steps.replaceChildren(...previous, ...(index + 1 < names.length ? [createLink(index + 1, "", " →")] : []));
    scrollTo(0, 0);
  } catch (error) {
    article.replaceChildren(element("h1", {}, "This locus cannot be shown"), error.message);
  }
}

addEventListener("hashchange", showLocus);
showLocus();
