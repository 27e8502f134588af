// Under `step --live`, the page opens again at the same steps whenever the server has a new version.
const POLL_DELAY = 300;

async function followServer(version) {
  const now = await fetch("/version").then((reply) => reply.text(), () => version);
  if (now === version) return void setTimeout(followServer, POLL_DELAY, version);
  window.stepper?.writeAddress();
  location.reload();
}

if (document.body.dataset.version) followServer(document.body.dataset.version);
