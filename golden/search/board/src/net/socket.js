// Opens the live connection, and reconnects a second after it is lost.
export function connect(url, onMessage) {
  const socket = new WebSocket(url);
  socket.onmessage = (event) => onMessage(JSON.parse(event.data));
  socket.onclose = () => setTimeout(() => connect(url, onMessage), 1000);
}

// Keeps changes made while offline, to be sent later.
export function queueChange(change) {
  const pending = JSON.parse(localStorage.getItem("pending") ?? "[]");
  localStorage.setItem("pending", JSON.stringify([...pending, change]));
}
