// A sweep that is under way: the server pushes its progress, and this minds the connection.
const socket = document.getElementById("socket");
const lost = document.getElementById("connection-lost");

if (socket) {
  socket.addEventListener("htmx:wsOpen", () => (lost.hidden = true));
  socket.addEventListener("htmx:wsClose", ({ detail }) => {
    // The server closes with this code once the sweep is deleted or no longer shared.
    if (detail.event.code === 4404) return location.reload();
    if (document.getElementById("sweep-progress").dataset.live === "false") return;
    lost.hidden = false;
    if ([1000, 1001, 1005].includes(detail.event.code)) setTimeout(detail.socketWrapper.reconnect, 1000);
  });
  htmx.config.wsReconnectDelay = () => 1000;
  socket.setAttribute("ws-connect", socket.dataset.url);
  htmx.process(socket);
}
