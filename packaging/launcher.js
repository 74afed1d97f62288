#!/usr/bin/env node
// Runs the binary from the package that npm has picked for this platform.
"use strict";

const { spawn } = require("node:child_process");
const { isatty } = require("node:tty");
const { name } = require("./package.json");

const platform = `${process.platform}-${process.arch}`;
const isWindows = process.platform === "win32";

function fail(message) {
  console.error(message);
  process.exit(1);
}

let binary;
try {
  binary = require.resolve(`${name}-${platform}/${isWindows ? "paicli.exe" : "paicli"}`);
} catch {
  fail(`The package ${name}-${platform} is missing. Install it too, or build PaiCLI from its source.`);
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });

// A terminal sends its keys' signals to the binary as well, and a second Ctrl-C would mean more than the first.
const hasTerminal = [0, 1, 2].some(isatty);
for (const signal of ["SIGINT", isWindows ? "SIGBREAK" : "SIGQUIT"]) {
  process.on(signal, () => isWindows || hasTerminal || child.kill(signal));
}
for (const signal of isWindows ? [] : ["SIGTERM", "SIGHUP"]) {
  process.on(signal, () => child.kill(signal));
}

child.on("error", (error) => fail(`Can't start ${binary}: ${error.message}`));
child.on("exit", (code, signal) => process.exit(code ?? 128 + require("node:os").constants.signals[signal]));
