// Opens the folds around a link's target.

// Not every browser does so by itself.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let fold = target?.closest("details"); fold; fold = fold.parentNode.closest("details")) fold.open = true;
  return target;
}

addEventListener("click", (event) => reveal(event.target.closest("a[href^='#']")?.hash ?? ""));
reveal(location.hash)?.scrollIntoView();
