import type { Command } from "./command.ts";

export const vim: Command = {
  name: "vim",
  description: "Turn Vim's keys in the editor on or off",
  run({ toggleVim, note }) {
    const isOn = toggleVim();
    const setting = `"editor_mode": "${isOn ? "vim" : "normal"}"`;
    note("success", `Vim mode is ${isOn ? "on" : "off"} until you leave. To keep it so, set ${setting}.`);
  },
};
