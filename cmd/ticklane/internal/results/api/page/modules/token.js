// The token comes from the address, as #token=..., or from a dialog. The tab keeps it.

import { control, part } from "./dom.js";

const dialog = control("token-dialog", HTMLDialogElement);
const input = control("token", HTMLInputElement);

const token = () => sessionStorage.getItem("token") ?? "";

/** A header has bytes, not characters. @returns {Record<string, string>} */
export const authorization = () => (token() ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token()))}` } : {});

/**
 * Shows the button for a token if the server has a use for one.
 * @param {boolean} wanted
 * @param {boolean} [writes] whether the present one does, if that is known
 */
export function offerToken(wanted, writes) {
  part("unlock").hidden = !wanted;
  part("unlock").textContent = !token() ? "Enter token" : writes === false ? "Not the write token" : "Token";
}

function takeFromAddress() {
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (given === null) return;
  sessionStorage.setItem("token", given.trim());
  history.replaceState(null, "", location.pathname + location.search);
}

takeFromAddress();
addEventListener("hashchange", takeFromAddress);
part("unlock").addEventListener("click", () => dialog.showModal());
part("token-form").addEventListener("submit", () => {
  sessionStorage.setItem("token", input.value.trim());
  input.value = "";
});
