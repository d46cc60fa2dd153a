// Activates the tables, figures and links inside `part`. `prefix` starts the names of saved files.
function activate(part, prefix = "") {
  for (const holder of part.querySelectorAll(".table")) {
    showTable(holder, JSON.parse(holder.firstElementChild.textContent), prefix + holder.id.replace(/-table$/, ""));
  }
  for (const figure of part.querySelectorAll("figure")) activateFigure(figure, prefix + figure.dataset.name);
  for (const link of part.querySelectorAll("[data-locus]")) link.href = getLocusLink(link.dataset.locus);
}

activate(document);
document.getElementById("jump")?.addEventListener("submit", (event) => {
  event.preventDefault();
  location.href = getLocusLink(event.target.firstElementChild.value.trim());
});
