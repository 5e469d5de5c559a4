// The buttons that lead through a list that comes in pages.

import { dataOf, html, part, render } from "./dom.js";

export class Pager {
  #buttons;
  /** Those of the pages up to the present one, but for the first. @type {string[]} */
  #cursors = [];
  #next = "";

  /**
   * @param {string} id
   * @param {string} listID
   * @param {() => void} turned
   */
  constructor(id, listID, turned) {
    this.#buttons = part(id);
    this.#buttons.addEventListener("click", (event) => {
      const turn = dataOf(event, "turn");
      if (turn === "back") this.#cursors.pop();
      else if (turn === "on" && this.#next) this.#cursors.push(this.#next);
      else return;
      this.#next = "";
      (part(listID).closest(".scroll") ?? part(listID)).scrollTop = 0;
      turned();
    });
  }

  /** That of the present page. */
  get cursor() {
    return this.#cursors.at(-1) ?? "";
  }

  reset() {
    this.#cursors = [];
    this.show("");
  }

  /** @param {string} next the cursor of the next page, or "" */
  show(next) {
    this.#next = next;
    /** @type {(turn: string, name: string, works: boolean) => HTMLElement} */
    const button = (turn, name, works) => html("button", { "data-turn": turn, "aria-disabled": !works }, name);
    const buttons = [button("back", "Previous", this.cursor !== ""), html("small", {}, `Page ${this.#cursors.length + 1}`), button("on", "Next", next !== "")];
    render(this.#buttons, ...(next || this.cursor ? buttons : []));
  }
}
