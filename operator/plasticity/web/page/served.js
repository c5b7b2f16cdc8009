// Makes the page a served one: its data comes from the server, and it follows the store as that changes.
{
  const pause = 2000;
  let last, troubled = 0;

  // Without an answer it says why, and gives nothing.
  async function fetched(address) {
    let trouble = "The view's server does not answer. This page shows what it last knew.";
    try {
      const response = await fetch(address), text = await response.text();
      if (response.ok) return text;
      trouble = text;
    } catch {}
    troubled = Date.now();
    Object.assign(byId("trouble"), { hidden: false, textContent: trouble });
  }
  packed = (name, brief) => fetched(`pack?${new URLSearchParams(brief ? { name, brief } : { name })}`);

  // Sections may have been added above the one that is being read.
  function reloadInPlace() {
    const section = scrollY && [...document.querySelectorAll("section")].find((each) => each.getBoundingClientRect().bottom > 100);
    history.replaceState(section && [section.id, section.getBoundingClientRect().top], "");
    history.scrollRestoration = "manual";
    location.reload();
  }
  addEventListener("load", () => {
    const [id, top] = history.state || [];
    if (byId(id)) scrollBy(0, byId(id).getBoundingClientRect().top - top);
    history.replaceState(null, "");
    history.scrollRestoration = "auto";
  });

  async function refresh() {
    const text = await fetched(location.pathname);
    if (text === undefined) return;
    if (Date.now() - troubled > 4 * pause) byId("trouble").hidden = true;
    if (text !== last) {
      const fresh = new DOMParser().parseFromString((last = text), "text/html");
      // A new widget or kind of game needs another script, which this page's policy would refuse.
      if (fresh.scripts[0].text !== document.scripts[0].text) return reloadInPlace();
      morph(document.body, fresh.body);
    }
    await Promise.all(refreshers.map((each) => each()));
  }

  const poll = () => setTimeout(() => (document.hidden ? poll() : refresh().finally(poll)), pause);
  poll();
}
